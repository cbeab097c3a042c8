#pragma once

#include <array>

#include "io/posix_store.hpp"

namespace aes_cluster {

// In the order of the names that users type.
enum class WriteMode { automatic, pwrite, mapped };
constexpr std::array<std::string_view, 3> names_of(WriteMode /*kind*/) {
  return {"auto", "pwrite", "mapped"};
}

// Chooses how a rank reads and writes the files that it has opened. A new way to do so is registered here.
// The defaults give plain pread and pwrite, which the small files of a tree always get.
struct Stores {
  WriteMode write_mode = WriteMode::pwrite;
  bool durable = false;  // a sync will follow the writes
  unsigned threads = 1;
  bool several_ranks_write = false;
  // Under --io mpiio, this makes every store.
  std::function<std::unique_ptr<PosixStore>(File file, bool durable)> through_mpi{};

  struct ForWriting {
    int flags = O_WRONLY;  // with which to open the file
    StoreMaker maker;
  };

  [[nodiscard]] StoreMaker for_reading() const;
  // `size` is the file's if it has been set before the writes, and otherwise 0.
  [[nodiscard]] ForWriting for_writing(const File& folder, std::uint64_t size, bool reads_too) const;
};

}  // namespace aes_cluster
