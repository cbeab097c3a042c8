#include "format/task.hpp"

namespace aes_cluster {

std::uint64_t Task::units() const {
  if (cipher.mode == Mode::seal) return input_bytes / chunk_bytes + (last ? 1 : 0);
  return divide_up(input_bytes, input_unit_bytes(cipher.mode));
}

std::uint64_t Task::output_bytes() const {
  return plaintext_bytes() + (seals(cipher.mode) ? units() * tag_bytes : 0);
}

std::uint64_t Task::plaintext_bytes() const {
  return input_bytes - (opens(cipher.mode) ? units() * tag_bytes : 0);
}

Task Task::opening() const {
  return {{Mode::open, cipher.key, cipher.iv}, first_unit, input_bytes, last, fragment};
}

// A sealed chunk is short only if it ends its message.
Task Task::sealing() const {
  return {{Mode::seal, cipher.new_key, cipher.new_iv},
          first_unit,
          plaintext_bytes(),
          ends_inside_unit(),
          fragment};
}

bool Task::ends_inside_unit() const { return input_bytes % input_unit_bytes(cipher.mode) != 0; }

bool Task::lacks_last_tag() const {
  return opens(cipher.mode) && ends_inside_unit() && input_bytes % sealed_chunk_bytes < tag_bytes;
}

Task Task::part(Range of_units) const {
  Task result = *this;
  result.first_unit += of_units.begin;
  result.input_bytes = input_range(of_units).size();
  result.last = last && of_units.end == units();
  return result;
}

Range Task::input_range(Range of_units) const {
  const std::uint64_t unit = input_unit_bytes(cipher.mode);
  return {of_units.begin * unit, std::min(input_bytes, of_units.end * unit)};
}

Range Task::output_range(Range of_units) const {
  const std::uint64_t unit = output_unit_bytes(cipher.mode);
  return {of_units.begin * unit, std::min(output_bytes(), of_units.end * unit)};
}

Block iv_of_unit(const Cipher& cipher, std::uint64_t unit) {
  Block iv = cipher.iv;
  if (has_tags(cipher.mode)) {
    for (std::size_t i = nonce_bytes; unit != 0; unit >>= 8) iv[--i] ^= static_cast<std::uint8_t>(unit);
    return iv;
  }
  std::uint64_t carry = 0;
  for (std::size_t i = block_bytes; i-- > 0; unit >>= 8, carry >>= 8) {
    carry += iv[i] + (unit & 0xff);
    iv[i] = static_cast<std::uint8_t>(carry);
  }
  return iv;
}

}  // namespace aes_cluster
