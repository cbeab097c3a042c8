#include "message/item_reader.hpp"

#include "core/host_buffer.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {

std::unique_ptr<ItemReader> read_with_zeros(File file, const StoreMaker& maker) {
  const std::uint64_t size = size_of(file.status());
  return std::make_unique<StoreReader>(maker(std::move(file)), size);
}

LoadedFragment read_stored(ItemReader& reader, const Plan& plan, Range units, Bytes buffer) {
  std::optional<LoadedFragment> loaded = reader.read(plan, units, buffer);
  if (!loaded) throw std::logic_error("only a pipe can end before its units do");
  return std::move(*loaded);
}

RangeSet compute_loaded(const LoadedFragment& loaded, Bytes buffer, Bytes output) {
  if (loaded.expand) return loaded.expand(output, nullptr);
  const Bytes input = buffer.subspan(loaded.input_offset, loaded.fragment.task.input_bytes);
  loaded.fragment.pad(input);
  return run_on_cpu(loaded.fragment.task, input, output);
}

ComputedFragment compute_on_cpu(ItemReader& reader, const Plan& plan, Range units) {
  const HostBuffer buffer =
      HostBuffer::pageable(task_buffer_bytes(plan.cipher.mode, units.size()) + page_bytes());
  const LoadedFragment loaded = read_stored(reader, plan, units, buffer.bytes());
  const Fragment& fragment = loaded.fragment;
  std::vector<std::uint8_t> output(fragment.task.output_bytes());
  RangeSet damaged = compute_loaded(loaded, buffer.bytes(), output);
  const Bytes wanted = Bytes(output).subspan(fragment.skipped, fragment.output.size());
  return {fragment, {wanted.begin(), wanted.end()}, std::move(damaged)};
}

}  // namespace aes_cluster
