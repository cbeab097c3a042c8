#pragma once

#include "message/chunk_reader.hpp"
#include "pack/pack_index.hpp"

namespace aes_cluster {

struct WalkedPack {
  PackIndex index;
  // The stretches of the tar in which headers may have been lost. Nothing tells what they described.
  RangeSet lost;
};

// Makes an index from the tar's own headers, the first of which lies at `start` or later. With `goes_on`, it
// searches for the next header after one that is lost, and otherwise it ends there. A file that it cannot
// prove to be the pack's own gets .salvaged added to its name. The index is empty if no header was found.
// `name` is what errors call the pack.
WalkedPack walk_tar_headers(ChunkReader& tar, std::uint64_t start, bool goes_on, std::string_view name);

}  // namespace aes_cluster
