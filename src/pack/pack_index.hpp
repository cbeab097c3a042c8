#pragma once

// A pack is a pax tar of a tree. Its first member is an index, which says where every other member lies:
//
//   | tar header | "aes_cluster pack index 1\n" length BODY zeros | MEMBER... | 1024 zeros |
//   BODY: the root's name, a manifest, and for each of its entries
//         header_bytes  sparse [count (begin end)...]  count (name value)...
//
// The fields are written as a manifest's are. The index is padded to the end of a chunk, so damage to it
// costs no member.

#include "format/manifest.hpp"
#include "io/attributes.hpp"
#include "io/holes.hpp"

namespace aes_cluster {

constexpr std::uint64_t tar_block_bytes = 512;
constexpr std::uint64_t tar_end_bytes = 2 * tar_block_bytes;

constexpr std::uint64_t in_whole_blocks(std::uint64_t bytes) {
  return divide_up(bytes, tar_block_bytes) * tar_block_bytes;
}

struct PackMember {
  std::uint64_t header_bytes = 0;  // they come just before the data, and include a sparse file's map
  Range data{};                    // in the tar

  [[nodiscard]] std::uint64_t begin() const { return data.begin - header_bytes; }
  [[nodiscard]] std::uint64_t end() const { return in_whole_blocks(data.end); }
};

// What a pack's index has besides the manifest. All of it goes by the entries' numbers.
struct PackLayout {
  std::string root_name;  // every member's name begins with it
  std::vector<PackMember> members;
  std::map<std::uint64_t, Extents> extents;  // of the sparse files
  std::map<std::uint64_t, FileAttributes> attributes;
  std::uint64_t tar_bytes = 0;

  // Null for a file that has no holes.
  [[nodiscard]] const Extents* extents_of(std::uint64_t index) const {
    const auto found = extents.find(index);
    return found == extents.end() ? nullptr : &found->second;
  }
  [[nodiscard]] const FileAttributes& attributes_of(std::uint64_t index) const;
};

struct PackIndex {
  Manifest manifest;
  PackLayout layout;
};

// Gives each member its place, from the size of its header. Returns the bytes that come before the first.
std::string lay_out_pack(PackIndex& index);

// Whether a plaintext that begins with this chunk is a pack.
bool starts_a_pack(std::string_view first_chunk);
// For a pack: how many bytes come before its first member. `name` is what errors call it.
std::uint64_t index_bytes_of(std::string_view first_chunk, std::string_view name);
// Takes those bytes.
PackIndex parse_pack_index(std::string_view bytes, std::string_view name);

// Throws unless all that the index describes can be restored, and only inside the tree.
void check_pack_index(const PackIndex& index, std::string_view name);

}  // namespace aes_cluster
