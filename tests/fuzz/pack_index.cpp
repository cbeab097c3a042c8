#include "pack/pack_index.hpp"

#include "format/encoding.hpp"
#include "fuzz.hpp"

// The manifest has a target of its own, so here it is sound, and the input is what follows it.
void aes_cluster::fuzz(ConstBytes input) {
  Manifest manifest;
  manifest.entries = {{}, {.path = "file", .kind = EntryKind::file, .size = 100, .data = ""}};
  Encoder body;
  body.text("root");
  body.text(encode_manifest(manifest));
  body.bytes += std::string("\x80\x04\0\0\x80\x04", 6) += text_of(input);
  Encoder start{std::string(tar_block_bytes, '\0') += "aes_cluster pack index 1\n"};
  start.text(body.bytes);
  start.bytes.resize(chunk_bytes);

  const PackLayout layout = parse_pack_index(start.bytes, "pack").layout;
  require(layout.members[1].end() + tar_end_bytes == layout.tar_bytes &&
          layout.members[1].data.size() <= 100);
  if (const Extents* const extents = layout.extents_of(1)) {
    for (const Range piece : extents->in_file({0, extents->data_bytes()})) require(piece.end <= 100);
  }
}
