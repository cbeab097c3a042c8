#pragma once

// What every design must pass: on host threads in one test program, and on the GPU in the other.

#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "../unhex.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {

using Data = std::vector<std::uint8_t>;
using Runner = std::function<void(const Task&, ConstBytes input, Bytes output)>;

inline Data output_of(const Runner& run, const Task& task, const Data& input) {
  constexpr std::size_t guard_bytes = 64;
  Data output(input.size() + guard_bytes, 0x5a);
  run(task, input, Bytes(output).first(input.size()));
  EXPECT_EQ(Data(output.end() - guard_bytes, output.end()), Data(guard_bytes, 0x5a));
  output.resize(input.size());
  return output;
}

struct KnownAnswer {
  std::string key, plaintext, ciphertext;
};

inline std::vector<KnownAnswer> known_answers(Mode mode) {
  // Eric Young's vectors for Blowfish, and FIPS 197's appendix C.
  if (is_blowfish(mode)) {
    return {{"0000000000000000", "0000000000000000", "4ef997456198dd78"},
            {"ffffffffffffffff", "ffffffffffffffff", "51866fd5b85ecb8a"},
            {"f0e1d2c3", "fedcba9876543210", "be1e639408640f05"}};
  }
  const std::string key = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
  const std::string block = "00112233445566778899aabbccddeeff";
  return {{key.substr(0, 32), block, "69c4e0d86a7b0430d8cdb78070b4c55a"},
          {key.substr(0, 48), block, "dda97ca4864cdfe06eaf70a0ec0d7191"},
          {key, block, "8ea2b7ca516745bfeafc49904b496089"}};
}

inline void expect_known_answers(const Runner& run, Mode mode) {
  for (const KnownAnswer& answer : known_answers(mode)) {
    Data input = unhex(answer.plaintext), expected = unhex(answer.ciphertext);
    Task task{
        .cipher = {.mode = mode, .key = Key(unhex(answer.key))}, .input_bytes = input.size(), .last = true};
    if (decrypts(mode)) std::swap(input, expected);
    if (mode == Mode::ctr) std::swap_ranges(input.begin(), input.end(), task.cipher.iv.begin());
    EXPECT_EQ(to_hex(output_of(run, task, input)), to_hex(expected)) << "mode " << static_cast<int>(mode);
  }
}

// Each length has another key size, and a counter that soon carries out of its lowest 32, 64 or 128 bits.
inline void expect_openssl_results(const Runner& run, Mode mode, const std::vector<std::size_t>& lengths) {
  std::mt19937 random(lengths.back());
  const auto fill = [&](Bytes bytes) {
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  };
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    const std::size_t step = is_ecb(mode) ? cipher_block_bytes(mode) : 1;
    const std::size_t key_bytes = is_blowfish(mode) ? std::array{56U, 4U, 21U}[i % 3] : 16 + i % 3 * 8;
    Data input(divide_up(lengths[i], step) * step);
    Task task{.cipher = {.mode = mode, .key = Key(key_bytes)},
              .first_unit = 250,
              .input_bytes = input.size(),
              .last = true};
    for (const Bytes bytes : {Bytes(input), task.cipher.key.bytes(), Bytes(task.cipher.iv)}) fill(bytes);
    std::ranges::fill(Bytes(task.cipher.iv).last(std::size_t{4} << (i + i / 3) % 3), 0xff);
    task.cipher.iv.back() = 3;
    EXPECT_TRUE(output_of(run, task, input) == output_of(run_on_cpu, task, input))
        << "mode " << static_cast<int>(mode) << ", " << input.size() << " bytes, key of " << key_bytes;
  }
}

}  // namespace aes_cluster
