#pragma once

#include <array>
#include <cstdint>

#include "core/range.hpp"
#include "core/secret.hpp"

namespace aes_cluster {

constexpr std::uint64_t block_bytes = 16;
constexpr std::uint64_t tag_bytes = 16;
constexpr std::uint64_t nonce_bytes = 12;
constexpr std::uint64_t chunk_bytes = 16 * kib;
constexpr std::uint64_t sealed_chunk_bytes = chunk_bytes + tag_bytes;

// Sealing cuts a message into chunks and puts a tag after each. The last chunk is always short, and may be
// empty, so that a reader can tell where the message ends. None of these sizes counts a file's header.

// Where a chunk starts once the message is sealed.
constexpr std::uint64_t sealed_chunk_offset(std::uint64_t chunk) { return chunk * sealed_chunk_bytes; }

// Where a byte of the plaintext lies once the message is sealed.
constexpr std::uint64_t sealed_offset(std::uint64_t plaintext_offset) {
  return plaintext_offset + plaintext_offset / chunk_bytes * tag_bytes;
}

// The size of a whole message once it is sealed: its chunks and their tags.
constexpr std::uint64_t sealed_size(std::uint64_t plaintext_bytes) {
  return sealed_offset(plaintext_bytes) + tag_bytes;
}

// The most chunks that this many sealed bytes can hold, counting a short one at the end.
constexpr std::uint64_t most_chunks_in(std::uint64_t sealed_bytes) {
  return divide_up(sealed_bytes, sealed_chunk_bytes);
}

// The most plaintext, in whole chunks, whose sealed_size fits in this many bytes.
constexpr std::uint64_t most_plaintext_in(std::uint64_t sealed_bytes) {
  return (sealed_bytes - std::min(sealed_bytes, tag_bytes)) / sealed_chunk_bytes * chunk_bytes;
}

// Work is counted in units, each of which can be done without the others. A unit is a chunk for the modes
// with tags, and 16 bytes for the others.
enum class Mode : std::uint8_t {
  seal,  // AES-GCM on each chunk: plaintext in, ciphertext and tag out
  open,  // the reverse
  ctr,   // AES-CTR, its own inverse
  // ECB takes whole blocks only. The Plan adds and removes the padding.
  aes_ecb_encrypt,
  aes_ecb_decrypt,
  blowfish_encrypt,
  blowfish_decrypt,
  reseal,  // open, then seal under another key; the plaintext stays inside the engine
};

// Those that a kernel can have. To reseal, a GPU runs two of them.
inline constexpr std::array all_modes{Mode::seal,
                                      Mode::open,
                                      Mode::ctr,
                                      Mode::aes_ecb_encrypt,
                                      Mode::aes_ecb_decrypt,
                                      Mode::blowfish_encrypt,
                                      Mode::blowfish_decrypt};

// Whether the input is in sealed chunks, and whether the output is.
constexpr bool opens(Mode mode) { return mode == Mode::open || mode == Mode::reseal; }
constexpr bool seals(Mode mode) { return mode == Mode::seal || mode == Mode::reseal; }
constexpr bool has_tags(Mode mode) { return opens(mode) || seals(mode); }
constexpr bool is_ecb(Mode mode) { return !has_tags(mode) && mode != Mode::ctr; }
constexpr bool is_blowfish(Mode mode) {
  return mode == Mode::blowfish_encrypt || mode == Mode::blowfish_decrypt;
}
constexpr bool decrypts(Mode mode) {
  return mode == Mode::open || mode == Mode::aes_ecb_decrypt || mode == Mode::blowfish_decrypt;
}
constexpr std::uint64_t cipher_block_bytes(Mode mode) { return is_blowfish(mode) ? 8 : block_bytes; }

using Block = std::array<std::uint8_t, block_bytes>;

// What is fixed for a whole message.
struct Cipher {
  Mode mode = Mode::ctr;
  Key key;
  // ctr: block i uses iv + i, big-endian, modulo 2^128.
  // seal and open: chunk k uses the first 12 bytes XOR k, big-endian, as its nonce.
  Block iv{};
  // For reseal: the two above open the input, and these seal the output.
  Key new_key{};
  Block new_iv{};

  static Cipher resealing(const Cipher& from, const Cipher& to) {
    return {Mode::reseal, from.key, from.iv, to.key, to.iv};
  }
};

// The cipher work of one fragment.
struct Task {
  Cipher cipher;
  std::uint64_t first_unit = 0;   // its number in the message, which sets the counter or the nonce
  std::uint64_t input_bytes = 0;  // a whole number of units, unless the task is the last
  bool last = false;              // it ends the message, so sealing adds the short chunk, even an empty one
  std::uint64_t fragment = 0;     // the number that the trace gives to its events

  [[nodiscard]] std::uint64_t units() const;
  [[nodiscard]] std::uint64_t output_bytes() const;
  [[nodiscard]] std::uint64_t plaintext_bytes() const;
  // The two halves of a task that reseals.
  [[nodiscard]] Task opening() const;
  [[nodiscard]] Task sealing() const;
  // Whether the input stops partway through a unit.
  [[nodiscard]] bool ends_inside_unit() const;
  // Whether the last chunk to be opened is too short even for its tag. Such a task has no valid output.
  [[nodiscard]] bool lacks_last_tag() const;
  // The task for some of these units, counted from this task's first.
  [[nodiscard]] Task part(Range of_units) const;
  // Where those units lie in this task's input, and in its output.
  [[nodiscard]] Range input_range(Range of_units) const;
  [[nodiscard]] Range output_range(Range of_units) const;
};

constexpr std::uint64_t input_unit_bytes(Mode mode) {
  if (!has_tags(mode)) return block_bytes;
  return opens(mode) ? sealed_chunk_bytes : chunk_bytes;
}

constexpr std::uint64_t output_unit_bytes(Mode mode) {
  if (!has_tags(mode)) return block_bytes;
  return seals(mode) ? sealed_chunk_bytes : chunk_bytes;
}

constexpr std::uint64_t plain_unit_bytes(Mode mode) { return has_tags(mode) ? chunk_bytes : block_bytes; }

// The size of a buffer that can hold either the input or the output of this many whole units.
constexpr std::uint64_t task_buffer_bytes(Mode mode, std::uint64_t units) {
  return units * std::max(input_unit_bytes(mode), output_unit_bytes(mode));
}

// The counter block (ctr) or, in its first 12 bytes, the nonce (seal and open) of a unit.
Block iv_of_unit(const Cipher& cipher, std::uint64_t unit);

}  // namespace aes_cluster
