#include "compression/seek_table.hpp"

#include <utility>

namespace aes_cluster {
namespace {

constexpr std::uint32_t table_magic = 0x184D2A5E;
constexpr std::uint32_t footer_magic = 0x8F92EAB1;
constexpr std::uint64_t entry_bytes = 8;

constexpr std::uint64_t bytes_for(std::uint64_t entries) {
  return skippable_header_bytes + entries * entry_bytes + seek_table_footer_bytes;
}

std::string entries_of(const Slab& slab) {
  std::string entries;
  const auto add = [&](std::uint64_t size, std::uint64_t data_bytes) {
    append_little_endian(entries, size, 4);
    append_little_endian(entries, data_bytes, 4);
  };
  add(slab.head_bytes(), 0);
  for (std::uint64_t i = 0; i < slab.frames(); ++i) add(slab.frame_sizes[i], slab.data_of({i, i + 1}).size());
  if (const std::uint64_t padding = slab.size() - slab.frames_end(); padding != 0) add(padding, 0);
  return entries;
}

}  // namespace

void write_seek_table(const FrameIndex& index, const std::function<void(ConstBytes)>& put) {
  std::uint64_t entries = 0;
  for (std::uint64_t i = 0; i < index.slabs(); ++i) entries += entries_of(index.slab(i)).size() / entry_bytes;

  std::string header;
  append_little_endian(header, table_magic, 4);
  append_little_endian(header, bytes_for(entries) - skippable_header_bytes, 4);
  put(bytes_of(header));
  for (std::uint64_t i = 0; i < index.slabs(); ++i) put(bytes_of(entries_of(index.slab(i))));
  std::string footer;
  append_little_endian(footer, entries, 4);
  append_little_endian(footer, 0, 1);
  append_little_endian(footer, footer_magic, 4);
  put(bytes_of(footer));
}

std::optional<std::uint64_t> seek_table_bytes(ConstBytes footer) {
  if (footer[4] != 0 || read_little_endian(footer.last(4)) != footer_magic) return std::nullopt;
  return bytes_for(read_little_endian(footer.first(4)));
}

bool SeekTableParser::add(ConstBytes piece) {
  unparsed_ += text_of(piece);
  ConstBytes rest = bytes_of(unparsed_);
  // The header has the size of an entry.
  for (; rest.size() >= entry_bytes && parsed_bytes_ + seek_table_footer_bytes < place_.size();
       rest = rest.subspan(entry_bytes), parsed_bytes_ += entry_bytes) {
    const std::uint64_t first = read_little_endian(rest.first(4));
    const std::uint64_t second = read_little_endian(rest.subspan(4, 4));
    const bool is_valid = parsed_bytes_ == 0
                              ? first == table_magic && second == place_.size() - skippable_header_bytes
                              : add_entry(first, second);
    if (!is_valid) return false;
  }
  unparsed_.erase(0, unparsed_.size() - rest.size());
  return true;
}

bool SeekTableParser::add_entry(std::uint64_t size, std::uint64_t data_bytes) {
  if (padding_bytes_ != 0) return size == std::exchange(padding_bytes_, 0) && data_bytes == 0;
  if (!slab_) {
    slab_ = {.number = index_.slabs(), .first_chunk = index_.next_chunk()};
    head_bytes_ = size;
    return data_bytes == 0;
  }
  // Only the last frame of all may have less data than the one before it.
  Slab& slab = *slab_;
  if (slab.frame_sizes.empty()) slab.frame_bytes = data_bytes;
  if (data_bytes == 0 || data_bytes > slab.frame_bytes || slab.data_bytes % slab.frame_bytes != 0 ||
      slab.frame_sizes.size() == slab_bytes / smallest_frame_bytes)
    return false;
  slab.frame_sizes.push_back(narrow<std::uint32_t>(size));
  slab.data_bytes += data_bytes;
  return slab.data_bytes < slab_bytes || end_slab();
}

bool SeekTableParser::end_slab() {
  if (!slab_) return false;
  Slab slab = std::move(*slab_);
  slab_.reset();
  if (slab.is_last() && slab.frame_sizes.size() == 1) slab.frame_bytes = largest_frame_bytes;
  if (!slab.is_valid() || slab.head_bytes() != head_bytes_) return false;
  index_.add(slab);
  padding_bytes_ = slab.size() - slab.frames_end();
  return index_.stream_bytes() <= place_.begin;
}

std::optional<FrameIndex> SeekTableParser::finish() {
  if (!end_slab() || index_.stream_bytes() != place_.begin) return std::nullopt;
  return std::move(index_);
}

}  // namespace aes_cluster
