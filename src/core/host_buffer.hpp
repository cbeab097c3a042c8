#pragma once

#include <functional>
#include <memory>

#include "core/bytes.hpp"

namespace aes_cluster {

std::size_t page_bytes();
constexpr std::size_t huge_page_bytes = 2 * mib;

// Page-aligned host memory, released the way that its maker says.
class HostBuffer {
 public:
  using Release = std::function<void(std::uint8_t*)>;

  HostBuffer(Bytes bytes, Release release) : data_(bytes.data(), std::move(release)), size_(bytes.size()) {}

  // Ordinary memory, on huge pages where the size allows.
  static HostBuffer pageable(std::size_t size);

  [[nodiscard]] Bytes bytes() const { return {data_.get(), size_}; }

 private:
  std::unique_ptr<std::uint8_t, Release> data_;
  std::size_t size_;
};

}  // namespace aes_cluster
