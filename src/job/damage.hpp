#pragma once

#include "job/inputs/input.hpp"

namespace aes_cluster {

// For a job that ends at the first damage: names the first of a fragment's damaged chunks.
Error first_damage_error(const WorkList& work, std::string_view name, const Fragment& fragment,
                         const RangeSet& damaged);

// For a job that went on, on rank 0. Prints each damaged range. The damaged files of a tree fail, and the
// error that sums up a single message's damage is returned.
std::optional<Error> list_damage(WorkList& work, const Input& input, bool salvages, Console& console);

}  // namespace aes_cluster
