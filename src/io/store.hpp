#pragma once

#include <algorithm>
#include <optional>

#include "core/loan.hpp"
#include "core/range.hpp"

namespace aes_cluster {

// Bytes that can be reached in any order: a POSIX file, an MPI-IO file, a folder of parts.
// Reads and writes may come from many threads at once. They move every byte or throw.
class Store {
 public:
  virtual ~Store() = default;

  virtual void read(std::uint64_t offset, Bytes bytes) = 0;
  virtual void write(std::uint64_t offset, ConstBytes bytes) = 0;

  // Lends a range in place of reading it, pinned if there is a `pinner`. Null means that it must be read.
  [[nodiscard]] virtual std::unique_ptr<Loan> lend(Range /*range*/, const Pinner& /*pinner*/) {
    return nullptr;
  }

  // If the bytes at this offset move by direct I/O: how far past a page boundary their buffer should begin.
  [[nodiscard]] virtual std::optional<std::size_t> direct_buffer_offset(std::uint64_t /*offset*/) {
    return std::nullopt;
  }

  // Makes all that was written durable.
  virtual void sync() = 0;
  // Some file systems report a failed write only here.
  virtual void close() = 0;
};

// Reads from a store that holds only `size` bytes. What lies beyond them reads as zeros.
inline void read_or_zeros(Store& store, std::uint64_t size, std::uint64_t offset, Bytes bytes) {
  const std::size_t present = std::min(bytes.size(), size - std::min(size, offset));
  std::ranges::fill(bytes.subspan(present), 0);
  if (present != 0) store.read(offset, bytes.first(present));
}

}  // namespace aes_cluster
