#include "cuda/designs/expanded_key.hpp"

#include <algorithm>
#include <vector>

#include "core/error.hpp"
#include "cuda/designs/blowfish.hpp"
#include "cuda/kernels/key_material.hpp"

namespace aes_cluster::designs {
namespace {

constexpr u32 subkeys = blowfish_rounds + 2;

// A number in base 2^32: its whole part, then its fraction. The digits are wide, so that carries can wait.
using Digits = std::vector<std::int64_t>;

// Adds factor * arctan(1 / X) by its series.
template <u64 X>
void add_arctangent(Digits& sum, std::int64_t factor) {
  std::vector<u64> power(sum.size());  // |factor| / X^odd
  power[0] = static_cast<u64>(std::abs(factor)) * X;
  std::int64_t sign = factor < 0 ? -1 : 1;
  for (std::size_t first = 0, odd = 1; first < power.size(); odd += 2, sign = -sign) {
    u64 power_rest = 0, term_rest = 0;
    for (std::size_t i = first; i < power.size(); ++i) {
      power_rest = power_rest << 32 | power[i];
      power[i] = power_rest / (X * X);
      power_rest %= X * X;
      term_rest = term_rest << 32 | power[i];
      sum[i] += sign * static_cast<std::int64_t>(term_rest / odd);
      term_rest %= odd;
    }
    while (first < power.size() && power[first] == 0) ++first;
  }
}

// Computes pi by Machin's formula. Each of about 9,300 terms is truncated by less than two units of the last
// digit, and two guard digits absorb the total error.
std::vector<u32> fraction_of_pi(std::size_t words) {
  Digits sum(1 + words + 2);
  add_arctangent<5>(sum, 16);
  add_arctangent<239>(sum, -4);
  for (std::size_t i = sum.size() - 1; i > 0; --i) sum[i - 1] += sum[i] >> 32;
  std::vector<u32> fraction(words);
  for (std::size_t i = 0; i < words; ++i) fraction[i] = static_cast<u32>(sum[1 + i]);
  return fraction;
}

void expand_blowfish_key(ConstBytes bytes, ExpandedKey& key) {
  if (bytes.size() < 4 || bytes.size() > 56) {
    throw Error(ExitCode::usage, "a Blowfish key cannot have " + std::to_string(bytes.size()) + " bytes",
                "use a key of 32 to 448 bits");
  }
  static const std::vector<u32> pi = fraction_of_pi(subkeys + blowfish_box_words);
  std::copy_n(pi.begin(), subkeys, key.schedule.begin());
  std::copy(pi.begin() + subkeys, pi.end(), key.boxes.begin());
  for (u32 i = 0; i < 4 * subkeys; ++i)
    key.schedule[i / 4] ^= u32{bytes[i % bytes.size()]} << 8 * (3 - i % 4);

  const ThreadContext context = host_context(key, blowfish_rounds);
  Vector<2> halves{};
  for (const std::span<u32> words : {std::span(key.schedule.data(), subkeys), std::span<u32>(key.boxes)}) {
    for (std::size_t i = 0; i < words.size(); i += 2) {
      halves = Blowfish<BoxLayout::global>::encipher(context, halves);
      words[i] = halves[0];
      words[i + 1] = halves[1];
    }
  }
  explicit_bzero(&halves, sizeof halves);
}

u32 unmixed(u32 column) {
  u32 result = 0;
  for (u32 row = 0; row < 4; ++row)
    result ^= kernels::rotate_bytes(mixed_byte(inverse, byte_of(column, row)), row);
  return result;
}

void expand_aes_key(const Cipher& cipher, ExpandedKey& key) {
  kernels::KeyMaterial material;
  kernels::derive_key_material(cipher.key.bytes(), material);
  const u32 rounds = rounds_of(cipher);
  const bool decrypting = cipher.mode == Mode::aes_ecb_decrypt;
  for (u32 i = 0; i < 4 * (rounds + 1); ++i) {
    const u32 number = i / 4;
    const u32 word = material.round_keys[decrypting ? rounds - number : number][i % 4];
    key.schedule[i] = decrypting && number != 0 && number != rounds ? unmixed(word) : word;
  }
  explicit_bzero(&material, sizeof material);
}

}  // namespace

void expand_key(const Cipher& cipher, ExpandedKey& key) {
  key = {};
  if (!is_blowfish(cipher.mode)) return expand_aes_key(cipher, key);
  expand_blowfish_key(cipher.key.bytes(), key);
  if (cipher.mode == Mode::blowfish_decrypt)
    std::reverse(key.schedule.begin(), key.schedule.begin() + subkeys);
}

ThreadContext host_context(const ExpandedKey& key, u32 rounds) {
  return {.thread = 0,
          .threads = 1,
          .shared = nullptr,
          .host_barrier = nullptr,
          .rounds = rounds,
          .global_tables = host_tables,
          .constant_tables = host_tables,
          .global_schedule = key.schedule.data(),
          .constant_schedule = key.schedule.data(),
          .boxes = key.boxes.data(),
          .spread_boxes = nullptr};
}

}  // namespace aes_cluster::designs
