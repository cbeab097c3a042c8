#include "message/item_reader.hpp"

#include "core/host_buffer.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {

LoadedFragment read_stored(ItemReader& reader, const Plan& plan, Range units, Bytes buffer) {
  std::optional<LoadedFragment> loaded = reader.read(plan, units, buffer);
  if (!loaded) throw std::logic_error("only a pipe can end before its units do");
  return std::move(*loaded);
}

ComputedFragment compute_on_cpu(ItemReader& reader, const Plan& plan, Range units) {
  const HostBuffer buffer =
      HostBuffer::pageable(task_buffer_bytes(plan.cipher.mode, units.size()) + page_bytes());
  const LoadedFragment loaded = read_stored(reader, plan, units, buffer.bytes());
  const Fragment& fragment = loaded.fragment;
  const Bytes input = buffer.bytes().subspan(loaded.input_offset, fragment.task.input_bytes);
  fragment.pad(input);
  std::vector<std::uint8_t> output(fragment.task.output_bytes());
  RangeSet damaged = run_on_cpu(fragment.task, input, output);
  const Bytes wanted = Bytes(output).subspan(fragment.skipped, fragment.output.size());
  return {fragment, {wanted.begin(), wanted.end()}, std::move(damaged)};
}

}  // namespace aes_cluster
