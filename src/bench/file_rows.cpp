#include <fmt/core.h>

#include <deque>

#include "bench/groups.hpp"
#include "bench/parallel.hpp"
#include "bench/repeats.hpp"
#include "bench/scratch_file.hpp"
#include "core/error.hpp"
#include "core/host_buffer.hpp"
#include "core/openssl.hpp"
#include "core/units.hpp"

namespace aes_cluster::bench {
namespace {

// Small enough to stay in a core's cache between the read and the write.
constexpr std::uint64_t piece_bytes = mib;

// Rates through the page cache: the copies are not synced.
class FileBench {
 public:
  explicit FileBench(const Conditions& conditions)
      : conditions_(conditions),
        source_(make_scratch_file(conditions.directory)),
        buffers_(HostBuffer::pageable(2 * piece_bytes * conditions.threads)) {
    each_piece([&](const Piece& piece) {
      fill_random(piece.buffer);
      source_.write_at(piece.offset, piece.buffer);
    });
    source_.sync();  // or it would be written back during the timed runs
  }

  [[nodiscard]] BenchRow read_row() const {
    const auto read = [&](const Piece& piece) { source_.read_at(piece.offset, piece.buffer); };
    return timed(row("read"), conditions_.repeats, {.work = [&] { each_piece(read); }});
  }

  // Pieces are dealt to the files in turn, as they are to the threads.
  [[nodiscard]] BenchRow copy_row(const std::string& name, unsigned files) const {
    std::deque<File> copies;
    const auto renew = [&] {
      copies.clear();
      for (unsigned file = 0; file < files; ++file)
        copies.push_back(make_scratch_file(conditions_.directory));
    };
    const auto copy = [&](const Piece& piece) {
      source_.read_at(piece.offset, piece.buffer);
      copies[piece.number % files].write_at(piece.number / files * piece_bytes, piece.buffer);
    };
    const auto compare = [&](const Piece& piece) {
      source_.read_at(piece.offset, piece.buffer);
      copies[piece.number % files].read_at(piece.number / files * piece_bytes, piece.spare);
      if (text_of(piece.buffer) != text_of(piece.spare)) reject(piece.offset);
    };
    return timed(
        row(name), conditions_.repeats,
        {.prepare = renew, .work = [&] { each_piece(copy); }, .check = [&] { each_piece(compare); }});
  }

 private:
  struct Piece {
    std::uint64_t number;
    std::uint64_t offset;  // in the source
    Bytes buffer;          // as long as the piece, and its thread's own
    Bytes spare;           // likewise
  };

  void each_piece(const std::function<void(const Piece&)>& work) const {
    const std::uint64_t pieces = divide_up(conditions_.size, piece_bytes);
    on_threads(conditions_.threads, [&](unsigned thread) {
      const Bytes own = buffers_.bytes().subspan(2 * piece_bytes * thread, 2 * piece_bytes);
      for (std::uint64_t number = thread; number < pieces; number += conditions_.threads) {
        const std::uint64_t offset = number * piece_bytes;
        const std::uint64_t size = std::min(piece_bytes, conditions_.size - offset);
        work({number, offset, own.first(size), own.last(size)});
      }
    });
  }

  [[nodiscard]] BenchRow row(const std::string& name) const {
    return {.group = "files",
            .name = name,
            .variant = counted(conditions_.threads, "thread"),
            .bytes = conditions_.size};
  }

  [[noreturn]] void reject(std::uint64_t offset) const {
    throw Error(
        ExitCode::failure,
        fmt::format("{}: a copy differs from its source after byte {}", conditions_.directory, offset),
        "have this storage checked");
  }

  const Conditions& conditions_;
  File source_;
  HostBuffer buffers_;
};

}  // namespace

void measure_files(const Conditions& conditions, BenchReport& report) {
  const FileBench files(conditions);
  report.rows.push_back(files.read_row());
  report.rows.push_back(files.copy_row("copy to one file", 1));
  report.rows.push_back(files.copy_row("copy to a file each", conditions.threads));
}

}  // namespace aes_cluster::bench
