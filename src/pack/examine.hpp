#pragma once

#include "io/folder.hpp"
#include "pack/pack_index.hpp"
#include "pack/tar_header.hpp"

namespace aes_cluster {

// Opens each file and folder of the manifest, and adds what a pack keeps besides: hard links, holes and
// attributes, and the size of each member's header. Returns a failure for each entry that cannot be packed.
// Without `reads_holes`, the result is good only for an estimate.
std::vector<Error> examine_for_pack(const Folder& root, PackIndex& index, bool reads_holes);

// An entry as its tar header describes it.
TarMember tar_member_of(const PackIndex& index, std::uint64_t number);

}  // namespace aes_cluster
