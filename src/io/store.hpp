#pragma once

#include "core/bytes.hpp"

namespace aes_cluster {

// Bytes that can be reached in any order: a POSIX file, an MPI-IO file, a folder of parts.
// Reads and writes may come from many threads at once. They move every byte or throw.
class Store {
 public:
  virtual ~Store() = default;

  virtual void read(std::uint64_t offset, Bytes bytes) = 0;
  virtual void write(std::uint64_t offset, ConstBytes bytes) = 0;

  // Makes all that was written durable.
  virtual void sync() = 0;
  // Some file systems report a failed write only here.
  virtual void close() = 0;
};

}  // namespace aes_cluster
