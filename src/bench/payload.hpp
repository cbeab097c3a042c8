#pragma once

#include <string_view>

#include "engine/engine.hpp"

namespace aes_cluster::bench {

struct CipherCase {
  Mode mode = Mode::ctr;
  std::size_t key_bytes = 0;

  [[nodiscard]] std::string name() const;  // "AES-128-CTR"
  auto operator<=>(const CipherCase&) const = default;
};

constexpr CipherCase ctr_128{Mode::ctr, 16};
constexpr CipherCase ctr_256{Mode::ctr, 32};
constexpr CipherCase seal_256{Mode::seal, 32};
constexpr CipherCase open_256{Mode::open, 32};

// Runs OpenSSL on `threads` threads. Returns the chunks that failed to open.
RangeSet run_on_cores(const Submission& work, unsigned threads);

// One message of random bytes, and room for what becomes of it, in memory from an engine.
class Payload {
 public:
  // `threads` share the work that is not timed.
  Payload(Engine& engine, std::uint64_t payload_bytes, unsigned threads);

  // Sets up the message under a new random key, so that no earlier output can be mistaken for a correct one.
  // For ECB the payload is rounded up to whole blocks. The result is valid until the next call.
  const Submission& load(const CipherCase& cipher_case);

  // Overwrites the output, so that a run that writes nothing cannot pass the check on an earlier run's
  // result.
  void poison_output() const;

  // Throws, naming `maker`, unless no chunk is damaged and all of the output is what OpenSSL makes.
  void check(const RangeSet& damaged, std::string_view maker) const;

 private:
  void set_task(const Cipher& cipher, std::uint64_t input_bytes);

  std::uint64_t payload_bytes_;
  unsigned threads_;
  HostBuffer input_;
  HostBuffer output_;
  Submission work_;
};

}  // namespace aes_cluster::bench
