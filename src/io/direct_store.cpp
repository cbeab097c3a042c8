#include "io/direct_store.hpp"

#include <sys/uio.h>

#include <atomic>
#include <map>
#include <mutex>

#include "core/host_buffer.hpp"
#include "core/range.hpp"
#include "io/file_system.hpp"

namespace aes_cluster {
namespace {

// A multiple of every page size and every local file system's block size. So the bytes that go through the
// page cache never share a page or a block with those that go around it.
constexpr std::uint64_t write_block_bytes = 64 * kib;
constexpr std::uint64_t most_call_bytes = 256 * mib;  // Linux moves less than 2 GiB in a call
constexpr std::uint64_t most_copied_bytes = mib;

// A range of a file, cut at the first and the last block boundary within it. Any piece may be empty.
struct Pieces {
  Range head;
  Range whole_blocks;
  Range tail;
};

Pieces cut_at_blocks(Range range, std::uint64_t block) {
  const std::uint64_t first = std::min(divide_up(range.begin, block) * block, range.end);
  const std::uint64_t last = std::max(range.end / block * block, first);
  return {{range.begin, first}, {first, last}, {last, range.end}};
}

// The part of `bytes`, which lie at `offset` in the file, that lies at `range` there.
template <class Span>
Span bytes_at(Range range, std::uint64_t offset, Span bytes) {
  return bytes.subspan(range.begin - offset, range.size());
}

// Blocks of which only some bytes have been written. Thread-safe.
class UnfinishedBlocks {
 public:
  // `bytes` lie within one block. Returns that block if they complete it.
  std::optional<HostBuffer> add(std::uint64_t offset, ConstBytes bytes) {
    if (bytes.empty()) return std::nullopt;
    const std::uint64_t within = offset % write_block_bytes;
    const std::lock_guard lock(mutex_);
    Block& block = blocks_[offset - within];
    std::ranges::copy(bytes, block.buffer.bytes().subspan(within).begin());
    block.filled.add({within, within + bytes.size()});
    if (block.filled.size() < write_block_bytes) return std::nullopt;
    return std::move(blocks_.extract(offset - within).mapped().buffer);
  }

  // Writes only the bytes that were added, since the rest of a block may be another rank's or an earlier
  // job's.
  void write_to(const File& file) {
    const std::lock_guard lock(mutex_);
    for (const auto& [start, block] : blocks_) {
      for (const Range range : block.filled.ranges())
        file.write_at(start + range.begin, part_of(block.buffer.bytes(), range));
    }
    blocks_.clear();
  }

 private:
  struct Block {
    HostBuffer buffer = HostBuffer::pageable(write_block_bytes);
    RangeSet filled;
  };

  std::mutex mutex_;
  std::map<std::uint64_t, Block> blocks_;  // by their offsets
};

class DirectStore final : public PosixStore {
 public:
  DirectStore(File plain, File direct, bool durable)
      : PosixStore(std::move(plain), durable), direct_(std::move(direct)) {}

  [[nodiscard]] std::optional<std::size_t> direct_buffer_offset(std::uint64_t offset) override {
    return offset % page_bytes();
  }

  void read(std::uint64_t offset, Bytes bytes) override {
    if (refused_) return PosixStore::read(offset, bytes);
    in_aligned_pieces(offset, bytes, [&](std::uint64_t at, Bytes piece, Bytes scratch) {
      read_aligned(at, scratch.empty() ? piece : scratch);
      std::ranges::copy(scratch, piece.begin());
    });
  }

  void write(std::uint64_t offset, ConstBytes bytes) override {
    if (refused_) return PosixStore::write(offset, bytes);
    in_aligned_pieces(offset, bytes, [&](std::uint64_t at, ConstBytes piece, Bytes scratch) {
      std::ranges::copy(piece.first(scratch.size()), scratch.begin());
      write_aligned(at, scratch.empty() ? piece : scratch);
    });
  }

  void sync() override {
    unfinished_.write_to(file());
    PosixStore::sync();
  }

  void close() override {
    unfinished_.write_to(file());
    direct_.close();
    PosixStore::close();
  }

 private:
  // Calls `action` with each piece of `bytes` and its offset. If `bytes` are not placed as
  // direct_buffer_offset says, `action` also gets scratch memory of the piece's size that is.
  template <class Span, class Action>
  void in_aligned_pieces(std::uint64_t offset, Span bytes, const Action& action) {
    const std::size_t place = offset % page_bytes();
    std::optional<HostBuffer> scratch;
    if (reinterpret_cast<std::uintptr_t>(bytes.data()) % page_bytes() != place)
      scratch = HostBuffer::pageable(place + std::min(bytes.size(), most_copied_bytes));
    const std::uint64_t step = scratch ? most_copied_bytes : most_call_bytes;
    for (std::uint64_t done = 0; done < bytes.size(); done += step) {
      const Span piece = bytes.subspan(done, std::min(step, bytes.size() - done));
      action(offset + done, piece, scratch ? scratch->bytes().subspan(place, piece.size()) : Bytes());
    }
  }

  // The pages at the two ends go to spare memory, because they hold more than was asked for.
  void read_aligned(std::uint64_t offset, Bytes bytes) {
    const std::size_t page = page_bytes();
    const auto [head, whole_pages, tail] = cut_at_blocks({offset, offset + bytes.size()}, page);
    const HostBuffer spare = HostBuffer::pageable(2 * page);
    const Bytes first = spare.bytes().first(head.empty() ? 0 : page);
    const Bytes last = spare.bytes().last(tail.empty() ? 0 : page);
    const std::uint64_t start = offset / page * page;
    const std::size_t moved =
        transfer(preadv, "read it", start, {first, bytes_at(whole_pages, offset, bytes), last});
    // pread gets the bytes after all, or finds out why it cannot.
    if (start + moved < tail.end) return PosixStore::read(offset, bytes);
    if (!head.empty()) std::ranges::copy(bytes_at(head, start, first), bytes.begin());
    std::ranges::copy(last.first(tail.size()), bytes.last(tail.size()).begin());
  }

  void write_aligned(std::uint64_t offset, ConstBytes bytes) {
    const auto [head, whole_blocks, tail] = cut_at_blocks({offset, offset + bytes.size()}, write_block_bytes);
    const std::optional<HostBuffer> first = unfinished_.add(head.begin, bytes_at(head, offset, bytes));
    const std::optional<HostBuffer> last = unfinished_.add(tail.begin, bytes_at(tail, offset, bytes));
    const std::array<ConstBytes, 3> pieces{first ? first->bytes() : Bytes(),
                                           bytes_at(whole_blocks, offset, bytes),
                                           last ? last->bytes() : Bytes()};
    std::uint64_t at = first ? offset / write_block_bytes * write_block_bytes : whole_blocks.begin;
    const std::size_t moved = transfer(pwritev, "write it", at, pieces);
    if (moved == pieces[0].size() + pieces[1].size() + pieces[2].size()) return;
    // pwrite stores the bytes after all, or finds out why it cannot.
    for (const ConstBytes piece : pieces) PosixStore::write(std::exchange(at, at + piece.size()), piece);
  }

  // Makes one call for pieces that lie side by side in the file. Returns how many bytes have moved.
  std::size_t transfer(decltype(preadv)& call, const char* action, std::uint64_t offset,
                       const std::array<ConstBytes, 3>& pieces) {
    std::vector<iovec> vectors;
    for (const ConstBytes piece : pieces) {
      if (!piece.empty()) vectors.push_back({const_cast<std::uint8_t*>(piece.data()), piece.size()});
    }
    if (vectors.empty()) return 0;
    const ssize_t moved =
        call(direct_.descriptor(), vectors.data(), narrow<int>(vectors.size()), narrow<off_t>(offset));
    if (moved >= 0) return narrow<std::size_t>(moved);
    // These two mean that the file system needs a coarser alignment, or cannot use this kind of memory.
    if (errno == EINVAL || errno == EFAULT) {
      refused_ = true;
    } else if (errno != EINTR && errno != EAGAIN) {
      throw file_error(file().name(), action);
    }
    return 0;
  }

  File direct_;  // the same file, opened with O_DIRECT
  std::atomic<bool> refused_ = false;
  UnfinishedBlocks unfinished_;
};

}  // namespace

std::unique_ptr<PosixStore> make_direct_store(File file, bool durable) {
  const int access = file.access_mode();
  // ext4 lets direct writes run side by side only where the blocks are there already.
  if (access != O_RDONLY) reserve_blocks(file);
  const int direct = openat(AT_FDCWD, file.descriptor_path().c_str(), access | O_DIRECT | O_CLOEXEC);
  if (direct < 0) return posix_maker(durable)(std::move(file));
  File reopened(direct, file.name());
  return std::make_unique<DirectStore>(std::move(file), std::move(reopened), durable);
}

}  // namespace aes_cluster
