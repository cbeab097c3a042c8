#include "format/plan.hpp"

namespace aes_cluster {

bool Plan::truncated() const { return opens(cipher.mode) && input_bytes % sealed_chunk_bytes < tag_bytes; }

Task Plan::whole() const {
  const std::uint64_t leftover = truncated() ? input_bytes % sealed_chunk_bytes : 0;
  const std::uint64_t added = decrypts(cipher.mode) ? 0 : padding;
  return {.cipher = cipher, .input_bytes = input_bytes + added - leftover, .last = !truncated()};
}

std::uint64_t Plan::available() const {
  return whole().output_bytes() - (decrypts(cipher.mode) ? padding : 0);
}

Range Plan::units() const {
  const Task all = whole();
  const std::uint64_t unit = output_unit_bytes(cipher.mode);
  // A window that reaches the end takes the last chunk, even an empty one: it proves where the end is.
  const std::uint64_t end = window.end >= all.output_bytes() ? all.units() : divide_up(window.end, unit);
  return {std::min(window.begin / unit, end), end};
}

Fragment Plan::fragment(Range of_units) const {
  const Task task = whole().part(of_units);
  const std::uint64_t from = input_start + of_units.begin * input_unit_bytes(cipher.mode);
  const std::uint64_t produced = of_units.begin * output_unit_bytes(cipher.mode);
  const Range kept = overlap({produced, std::min(produced + task.output_bytes(), available())}, window);
  const std::uint64_t to = output_start + kept.begin - window.begin;
  const Range input = overlap({from, from + task.input_bytes}, {0, input_start + input_bytes});
  return {task, input, {to, to + kept.size()}, kept.empty() ? 0 : kept.begin - produced, expands};
}

std::uint64_t Plan::unit_at_output(std::uint64_t offset) const {
  return (offset - output_start + window.begin) / output_unit_bytes(cipher.mode);
}

bool Plan::sealing_ends_at(std::uint64_t offset) const {
  // The last chunk is always short, and no other is.
  return seals(cipher.mode) && (offset - output_start) % sealed_chunk_bytes != 0;
}

std::uint64_t Plan::plaintext_bytes(const RangeSet& of_units) const {
  std::uint64_t bytes = 0;
  for (const Range range : of_units.ranges()) bytes += fragment(range).plaintext_bytes();
  return bytes;
}

}  // namespace aes_cluster
