#pragma once

#include <mutex>

#include "api/file_lanes.hpp"
#include "job/outputs/output.hpp"

namespace aes_cluster {

// Writes one encrypted file through the program's own output, so it gets the same lock, envelope and
// publishing. If it is destroyed before it has published, it leaves nothing.
class FileWriter {
 public:
  // Without a size, the data comes through `append`.
  FileWriter(FileSettings settings, std::optional<std::uint64_t> size);
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;

  // Seals pieces that lie end to end and have that size, and publishes.
  void write_all(std::vector<Piece<ConstBytes>> pieces, CallerStream stream);

  // Thread-safe.
  void append(Located<ConstBytes> data);
  void finish();

 private:
  void choose_key();
  void seal(const Pieces<ConstBytes>& pieces, int device, const RangeSet& chunks);
  void publish();

  FileSettings settings_;
  const JobSpec& spec_ = settings_.spec;
  Console console_;
  JobKey key_;
  NewEnvelope envelope_;
  WorkList work_;
  std::unique_ptr<Output> output_;
  Stores stores_;
  Forecast forecast_;
  std::unique_ptr<Writer> writer_;  // after the output, so that it is closed first

  std::mutex mutex_;
  std::vector<std::uint8_t> tail_;  // what has been appended since the last whole chunk
  // A chunk that may have been written must never be sealed again, so the first failure is final.
  std::exception_ptr failure_;
};

}  // namespace aes_cluster
