#pragma once

#include <array>

#include "io/posix_store.hpp"

namespace aes_cluster {

// Each enumeration is in the order of the names that users type.
enum class ReadMode { automatic, pread, direct, mapped };
enum class WriteMode { automatic, pwrite, mapped, direct };
constexpr std::array<std::string_view, 4> names_of(ReadMode /*kind*/) {
  return {"auto", "pread", "direct", "mapped"};
}
constexpr std::array<std::string_view, 4> names_of(WriteMode /*kind*/) {
  return {"auto", "pwrite", "mapped", "direct"};
}

// What is known of a file that is about to be written.
struct WrittenFile {
  std::uint64_t size = 0;  // as it will be in the end; 0 if that is not known
  bool has_size = false;   // it is given that size before the writes
  bool in_order = false;   // its file system takes it only from start to end
  bool reads_too = false;
};

// How a job is expected to reach its files, which sets the number and the size of its lanes.
struct Forecast {
  bool direct_io = false;  // it bypasses the page cache, so its threads wait for the storage itself
  bool in_place = false;   // its input is lent from the page cache
  bool in_memory = false;  // that input is on tmpfs, whose small pages are slow to pin
};

// Chooses how a rank reads and writes the files that it has opened. A new way to do so is registered here.
// The defaults give plain pread and pwrite, which the small files of a tree always get.
struct Stores {
  ReadMode read_mode = ReadMode::pread;
  WriteMode write_mode = WriteMode::pwrite;
  bool durable = false;              // a sync will follow the writes
  std::uint64_t job_bytes = 0;       // of all the job's large files; 0 for a pipe
  std::uint64_t fragment_bytes = 0;  // how much is moved at a time; 0 until that is chosen
  unsigned ranks = 1;                // how many ranks read and write
  unsigned cores = 1;                // how many each of those ranks works on
  // Under --io mpiio, this makes every store.
  std::function<std::unique_ptr<PosixStore>(File file, bool durable)> through_mpi{};

  struct ForWriting {
    int flags = O_WRONLY;  // with which to open the file
    StoreMaker maker;
  };

  [[nodiscard]] StoreMaker for_reading() const;
  [[nodiscard]] ForWriting for_writing(const File& folder, const WrittenFile& file) const;

  // `input` is one of the job's files or a folder of parts, and `output` is the name of what it writes.
  // Either may be empty.
  [[nodiscard]] Forecast forecast(const Path& input, const Path& output) const;
};

}  // namespace aes_cluster
