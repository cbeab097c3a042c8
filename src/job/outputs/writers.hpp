#pragma once

#include "io/job_lock.hpp"
#include "job/outputs/output.hpp"

namespace aes_cluster {

// Writes to a store for as long as the job holds `lock`. With a `guard`, the store may hold some of the bytes
// already, and must hold no others: two plaintexts under one keystream would reveal each other.
std::unique_ptr<ItemWriter> make_store_writer(std::unique_ptr<Store> store, const LockWatcher& lock,
                                              DifferenceError guard);

// Throws unless a store of `size` bytes holds what it is given.
std::unique_ptr<ItemWriter> make_comparing_writer(std::unique_ptr<Store> store, std::uint64_t size,
                                                  DifferenceError mismatch);

}  // namespace aes_cluster
