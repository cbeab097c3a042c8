#include "format/task.hpp"

namespace aes_cluster {

std::uint64_t Task::units() const {
  if (cipher.mode == Mode::seal) return input_bytes / chunk_bytes + (last ? 1 : 0);
  return divide_up(input_bytes, input_unit_bytes(cipher.mode));
}

std::uint64_t Task::output_bytes() const {
  if (!has_tags(cipher.mode)) return input_bytes;
  const std::uint64_t tags = units() * tag_bytes;
  return cipher.mode == Mode::seal ? input_bytes + tags : input_bytes - tags;
}

bool Task::ends_inside_unit() const { return input_bytes % input_unit_bytes(cipher.mode) != 0; }

bool Task::lacks_last_tag() const {
  return cipher.mode == Mode::open && ends_inside_unit() && input_bytes % sealed_chunk_bytes < tag_bytes;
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
