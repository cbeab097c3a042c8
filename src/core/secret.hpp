#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "core/bytes.hpp"

namespace aes_cluster {

// Up to Capacity bytes, held inline so that no copy is left on the heap, and wiped when they go.
template <std::size_t Capacity>
class Secret {
 public:
  Secret() = default;
  explicit Secret(std::size_t size) : size_(size) {
    if (size > Capacity) throw std::length_error("a secret is too long");
  }
  explicit Secret(ConstBytes bytes) : Secret(bytes.size()) {
    std::copy(bytes.begin(), bytes.end(), bytes_.begin());
  }
  Secret(const Secret&) = default;
  Secret& operator=(const Secret&) = default;
  ~Secret() {
    if (size_ != 0) explicit_bzero(bytes_.data(), bytes_.size());
  }

  [[nodiscard]] Bytes bytes() { return {bytes_.data(), size_}; }
  [[nodiscard]] ConstBytes bytes() const { return {bytes_.data(), size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::array<std::uint8_t, Capacity> bytes_{};
  std::size_t size_ = 0;
};

using Key = Secret<56>;  // Blowfish's longest

}  // namespace aes_cluster
