#include "compression/seek_table.hpp"
#include "fuzz.hpp"

namespace aes_cluster {
namespace {

void check_slab(const Slab& slab) {
  require(slab.is_valid() && slab.chunks() <= most_chunks_in_a_slab && slab.head_bytes() <= chunk_bytes);
  require(slab.is_last() || (slab.size() % chunk_bytes == 0 && slab.padding().size() < chunk_bytes));
  require(parse_slab_head(bytes_of(slab.head(1))).value().slab.frame_sizes == slab.frame_sizes);
}

// The entries get the header and the footer that fit them. What is accepted is written back the same.
void fuzz_seek_table(std::string_view entries) {
  entries.remove_suffix(entries.size() % 8);
  std::uint64_t stream_bytes = 0;
  for (std::size_t at = 0; at < entries.size(); at += 8)
    stream_bytes += read_little_endian(bytes_of(entries.substr(at, 4)));
  std::string table = "\x5e\x2a\x4d\x18";
  append_little_endian(table, entries.size() + seek_table_footer_bytes, 4);
  append_little_endian(table += entries, entries.size() / 8, 5);
  table += "\xb1\xea\x92\x8f";

  SeekTableParser parser({stream_bytes, stream_bytes + table.size()});
  const std::optional<FrameIndex> index = parser.add(bytes_of(table)) ? parser.finish() : std::nullopt;
  if (!index) return;
  require(index->is_complete() && stream_bytes + table.size() <= most_stream_bytes(index->data_bytes()));
  for (std::uint64_t i = 0; i < index->slabs(); ++i) check_slab(index->slab(i));
  std::string again;
  write_seek_table(*index, [&](ConstBytes piece) { again += text_of(piece); });
  require(again == table);
}

// A head may begin at any byte, and each byte that begins none stands for a damaged chunk.
void fuzz_heads(ConstBytes input) {
  SlabFinder finder;
  FrameIndex index;
  for (std::uint64_t chunk = 0; !input.empty() && !index.is_complete();) {
    const std::optional<Slab> slab = finder.slab_at(chunk, input);
    input = input.subspan(slab ? slab->head_bytes() : 1);
    chunk += slab ? slab->chunks() : 1;
    if (!slab) continue;
    check_slab(*slab);
    index.add(*slab);
    require(index.next_chunk() == chunk && index.slabs() <= chunk);
    require(index.slab(slab->number).first_chunk == slab->first_chunk);
    require(index.stream_bytes_of({0, unbounded}).end <= index.stream_bytes());
  }
}

}  // namespace

void fuzz(ConstBytes input) {
  fuzz_seek_table(text_of(input));
  fuzz_heads(input);
}

}  // namespace aes_cluster
