#pragma once

#include "format/plan.hpp"
#include "io/store.hpp"

namespace aes_cluster {

// Reads single chunks of an encrypted message, on the CPU. It keeps the last one, and is not thread-safe.
class PlaintextReader {
 public:
  // The store must outlive this.
  PlaintextReader(Store& store, const Plan& plan) : store_(store), plan_(plan) {}

  [[nodiscard]] std::uint64_t size() const { return plan_.available(); }
  bool opens(std::uint64_t chunk);
  // The plaintext from this offset to the end of its chunk, which is valid until the next call. It is empty
  // past the end of the message. Nothing if the chunk is damaged.
  std::optional<std::string_view> from(std::uint64_t offset);

 private:
  Store& store_;
  Plan plan_;
  std::uint64_t chunk_ = unbounded;
  std::vector<std::uint8_t> sealed_;
  std::string plaintext_;
  bool intact_ = false;
};

}  // namespace aes_cluster
