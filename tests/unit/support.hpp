#pragma once

#include <gtest/gtest.h>

#include <random>

#include "../unhex.hpp"
#include "core/error.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {

using Buffer = std::vector<std::uint8_t>;
using Words = std::vector<std::string>;

inline Buffer seeded_bytes(std::size_t size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Buffer bytes(size);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}

inline Cipher cipher_of(Mode mode, const Buffer& key, const Buffer& iv) {
  Cipher cipher{.mode = mode, .key = Key(key)};
  std::ranges::copy(iv, cipher.iv.begin());
  return cipher;
}

inline Buffer transformed(const Task& task, ConstBytes input) {
  Buffer output(task.output_bytes());
  EXPECT_TRUE(run_on_cpu(task, input, output).empty());
  return output;
}

// "CODE: MESSAGE" of the Error that `action` throws.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::to_string(static_cast<int>(error.code())) + ": " + error.what();
  }
  return "no error";
}

// The same, and then the hint.
template <class Action>
std::string error_and_hint_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::to_string(static_cast<int>(error.code())) + ": " + error.what() + "\nhint: " + error.hint();
  }
  return "no error";
}

}  // namespace aes_cluster

#define EXPECT_ERROR(action, code, words)                                                       \
  do {                                                                                          \
    const std::string caught = error_of([&] { static_cast<void>(action); });                    \
    EXPECT_TRUE(caught.starts_with(#code ": ") && caught.find(words) != caught.npos) << caught; \
  } while (false)

// A usage error, with the words in its message or in its hint.
#define EXPECT_MISTAKE(action, words)                                                      \
  do {                                                                                     \
    const std::string caught = error_and_hint_of([&] { static_cast<void>(action); });      \
    EXPECT_TRUE(caught.starts_with("2: ") && caught.find(words) != caught.npos) << caught; \
  } while (false)
