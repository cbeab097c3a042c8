#pragma once

#include <vector>

#include "io/posix_store.hpp"

namespace aes_cluster {

// A folder of parts holds files 000000, 000001, ... which, joined in order, are one file.
constexpr std::uint64_t most_parts = 1'000'000;

std::string part_name(std::uint64_t index);
std::optional<std::uint64_t> part_index(std::string_view name);

// Where each part ends in the joined file.
using PartEnds = std::vector<std::uint64_t>;

inline std::uint64_t part_start(const PartEnds& ends, std::size_t index) {
  return index == 0 ? 0 : ends[index - 1];
}
inline std::uint64_t part_size(const PartEnds& ends, std::size_t index) {
  return ends[index] - part_start(ends, index);
}

struct PartsAccess {
  int flags = O_RDONLY;
  bool durable = false;
  bool gaps_are_zeros = false;  // reads take a missing or short part as zeros
};

// Keeps a bounded number of parts open, each made a Store by `maker`. Errors call the folder `name`.
std::unique_ptr<Store> make_parts_store(Path folder, Path name, PartEnds ends, PartsAccess access,
                                        StoreMaker maker);

}  // namespace aes_cluster
