#include "cuda/kernels/key_material.hpp"

#include "core/error.hpp"
#include "cuda/kernels/field.hpp"
#include "cuda/kernels/sliced_aes.hpp"
#include "cuda/kernels/table_aes.hpp"

namespace aes_cluster::kernels {
namespace {

u32 substitute_word(u32 word) {
  constexpr u32 lowest_bits = 0x01010101;
  BitPlanes planes;
  for (u32 bit = 0; bit < 8; ++bit) planes[bit] = word >> bit;
  planes = substitute_planes(planes);
  u32 result = 0;
  for (u32 bit = 0; bit < 8; ++bit) result |= (planes[bit] & lowest_bits) << bit;
  return result;
}

// FIPS 197, section 5.2.
void expand_key(ConstBytes key, KeyMaterial& material) {
  const auto word = [&](u32 i) -> u32& { return material.round_keys[i / 4][i % 4]; };
  const u32 key_words = narrow<u32>(key.size() / 4);
  material.round_keys = {};
  std::memcpy(material.round_keys.data(), key.data(), key.size());
  u32 round_constant = 1;
  for (u32 i = key_words; i < 4 * (rounds_for(key.size()) + 1); ++i) {
    u32 added = word(i - 1);
    if (i % key_words == 0) {
      added = substitute_word(rotate_bytes(added, 3)) ^ round_constant;
      round_constant = times_two(round_constant);
    } else if (key_words == 8 && i % key_words == 4) {
      added = substitute_word(added);
    }
    word(i) = word(i - key_words) ^ added;
  }
}

Words encrypt_zeros(const KeyMaterial& material, u32 rounds) {
  std::array<Planes, max_round_keys> keys;
  for (u32 i = 0; i <= rounds; ++i) keys[i] = spread(material.round_keys[i]);
  const SlicedAes aes(keys.data(), rounds);
  return remaining_rounds(aes, first_two_rounds(aes, {}))[0];
}

void fill_powers(std::span<Words> powers, const Words& base) {
  powers[0] = {1, 0, 0, 0};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = multiply_by_integers(powers[i - 1], base);
}

[[gnu::noinline]] void derive(ConstBytes key, KeyMaterial& material) {
  expand_key(key, material);
  fill_powers(material.hash_powers, reflect(encrypt_zeros(material, rounds_for(key.size()))));
  fill_powers(material.stride_powers, material.hash_powers[warp_lanes]);
  auto& basis = material.stride_basis;
  basis[0] = material.stride_powers[1];
  for (std::size_t i = 1; i < basis.size(); ++i) basis[i] = times_x(basis[i - 1]);
}

// Overwrites the stack that `derive` has used, including any spilled registers. The largest object on that
// stack is under 2 KiB.
[[gnu::noinline]] void wipe_stack() {
  std::array<u8, 16 * kib> frames;
  explicit_bzero(frames.data(), frames.size());
}

}  // namespace

void derive_key_material(ConstBytes key, KeyMaterial& material) {
  if (key.size() != 16 && key.size() != 24 && key.size() != 32) {
    throw Error(ExitCode::usage, "an AES key cannot have " + std::to_string(key.size()) + " bytes",
                "use a key of 128, 192 or 256 bits");
  }
  derive(key, material);
  wipe_stack();
}

}  // namespace aes_cluster::kernels
