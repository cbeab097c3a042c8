#pragma once

#include "api/file_lanes.hpp"
#include "archive/archive.hpp"
#include "io/stores.hpp"

namespace aes_cluster {

// Reads ranges of one encrypted file, or of a folder of parts. Thread-safe.
class FileReader {
 public:
  // If another file takes the name meanwhile, it opens that one.
  static FileReader open(const FileSettings& settings);

  [[nodiscard]] std::uint64_t size() const { return plan_.available(); }
  void read(const std::vector<Piece<Bytes>>& pieces, CallerStream stream) const;

 private:
  explicit FileReader(const FileSettings& settings);

  std::string name_;
  ShouldStop should_stop_;
  std::unique_ptr<Archive> archive_;
  Plan plan_;
  Forecast forecast_;
  // Mapping a file, or going past the page cache, pays only for large reads.
  std::unique_ptr<ItemReader> for_small_reads_;
  std::unique_ptr<ItemReader> for_large_reads_;
};

}  // namespace aes_cluster
