#pragma once

#include <optional>

#include "core/trace.hpp"
#include "format/task.hpp"

namespace aes_cluster {

// Where the sealed chunks of a message go.
class SealedSink {
 public:
  virtual ~SealedSink() = default;
  // Offsets count the message's header. The first is as Writer::buffer_offset.
  [[nodiscard]] virtual std::size_t buffer_offset(std::uint64_t offset) = 0;
  virtual void put(std::uint64_t offset, ConstBytes sealed) = 0;
};

// Seals a run of a stream's chunks with OpenSSL, as their bytes come.
class StreamSealer {
 public:
  // `buffer` begins at a page boundary, and has room for a page and some sealed chunks.
  StreamSealer(const Cipher& cipher, std::uint64_t first_chunk, Bytes buffer, SealedSink& sink, Trace* trace)
      : cipher_(cipher), next_chunk_(first_chunk), buffer_(buffer), sink_(sink), trace_(trace) {}

  void add(ConstBytes bytes);
  // One of these two comes last. The first is for a run of whole chunks. The second seals the message's last
  // chunk, and returns the size of the stream.
  void flush();
  std::uint64_t end_message();

 private:
  [[nodiscard]] std::uint64_t chunks_of_room() const;
  void seal(ConstBytes bytes, bool is_last);

  const Cipher& cipher_;
  std::uint64_t next_chunk_;
  Bytes buffer_;
  SealedSink& sink_;
  Trace* trace_;
  std::string unsealed_;  // less than a chunk

  // What is sealed and waits in the buffer, so that it is written in large pieces.
  std::uint64_t offset_ = 0;
  Bytes room_;
  std::size_t filled_ = 0;
  std::uint64_t plaintext_bytes_ = 0;
  std::optional<Timed> timed_;
};

}  // namespace aes_cluster
