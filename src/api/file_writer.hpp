#pragma once

#include <mutex>

#include "api/sealing.hpp"
#include "envelope/claim.hpp"

namespace aes_cluster {

// Writes one encrypted file under a Claim, as the program does, so it gets the same lock, envelope and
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
  // Gives the file another name, which must be free, and replaces nothing.
  void finish_as(const Path& path);

 private:
  void seal_tail();
  // Closes the partial file, and gives it the access that it is to have.
  Claim::FinishedMessage close();
  void publish();

  FileSettings settings_;
  const OutputSpec& spec_ = settings_.output;
  Console console_;
  Claim claim_;
  OutputKey key_;
  std::optional<MessageWriter> file_;
  SealedOutput output_;  // after the claim, so that it is closed first

  std::mutex mutex_;
  std::vector<std::uint8_t> tail_;  // what has been appended since the last whole chunk
  // A chunk that may have been written must never be sealed again, so the first failure is final.
  std::exception_ptr failure_;
};

}  // namespace aes_cluster
