#pragma once

// Seeded tasks, and what OpenSSL makes of them.

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <vector>

#include "format/task.hpp"

namespace aes_cluster {

using Data = std::vector<std::uint8_t>;

// Does a task as run_on_cpu does.
using Runner = std::function<RangeSet(const Task&, ConstBytes input, Bytes output)>;

class Samples {
 public:
  explicit Samples(std::uint64_t seed) : random_(seed) {}

  Data data(std::size_t size);
  // The last task of a message, with a new key and IV.
  Task task(Mode mode, std::size_t key_bytes, std::uint64_t input_bytes, std::uint64_t first_unit = 0);
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

 private:
  std::mt19937_64 random_;
};

// The task that opens what `seal` writes.
Task opening(const Task& seal);

Data openssl_output(const Task& task, ConstBytes input);

// Compares the output and the damaged chunks with OpenSSL's.
testing::AssertionResult agrees_with_openssl(const Runner& run, const Task& task, ConstBytes input);

}  // namespace aes_cluster
