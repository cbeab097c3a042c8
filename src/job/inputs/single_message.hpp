#pragma once

#include "job/inputs/input.hpp"

namespace aes_cluster {

// Starts the list of an input that is one message. `start` holds the input's first bytes: as many as a header
// has, where there are that many.
WorkList list_single_message(const std::string& name, Direction direction, const Format& format,
                             const std::string& start);

// The raw format authenticates nothing, so it would turn another program's file into garbage without a word.
void refuse_if_foreign(std::string_view name, std::string_view start);
void warn_if_encrypted_already(std::string_view name, std::string_view start, const Format& format,
                               Console& console);

Error truncation_error(std::string_view name, const Plan& plan);

}  // namespace aes_cluster
