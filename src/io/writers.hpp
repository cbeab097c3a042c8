#pragma once

#include <functional>
#include <memory>

#include "core/openssl.hpp"
#include "core/trace.hpp"
#include "io/job_lock.hpp"
#include "io/store.hpp"

namespace aes_cluster {

// Makes the error for a difference at this offset of an output.
using DifferenceError = std::function<Error(std::uint64_t offset)>;

// Where the bytes of one encrypted or decrypted message go.
class Writer {
 public:
  virtual ~Writer() = default;

  // Any thread may call this.
  virtual void put(std::uint64_t offset, ConstBytes bytes) = 0;
  // How far past a page boundary the bytes for this offset should begin in memory, to be written fastest.
  [[nodiscard]] virtual std::size_t buffer_offset(std::uint64_t /*offset*/) { return 0; }
  virtual void sync() {}
  virtual void close() {}

  // After `close`: whether the file that the bytes were compared with may have changed without a trace.
  [[nodiscard]] virtual bool is_doubtful() const { return false; }
  // The phase that the time in `put` counts towards.
  [[nodiscard]] virtual Phase phase() const { return Phase::write; }
};

Error difference_error(std::string_view input, std::string_view original, std::uint64_t at);
// For --verify.
Error read_back_error(std::string_view output);

// Writes to a store for as long as the job holds `lock`. With a `guard`, the store may hold some of the bytes
// already, and must hold no others: two plaintexts under one keystream would reveal each other.
std::unique_ptr<Writer> make_store_writer(std::unique_ptr<Store> store, const LockWatcher& lock,
                                          DifferenceError guard);

// Throws unless a store of `size` bytes holds what it is given.
std::unique_ptr<Writer> make_comparing_writer(std::unique_ptr<Store> store, std::uint64_t size,
                                              DifferenceError mismatch);

// Adds bytes, which must come in order, to `digest`. It passes them on to `next`, unless that is null.
std::unique_ptr<Writer> make_digesting_writer(Sha256& digest, std::unique_ptr<Writer> next);

}  // namespace aes_cluster
