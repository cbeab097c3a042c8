#include "bench/contenders.hpp"

#include <fmt/core.h>

#include <deque>

#include "bench/repeats.hpp"
#include "core/error.hpp"
#include "core/names.hpp"
#include "core/units.hpp"
#include "cuda/designs/expanded_key.hpp"

namespace aes_cluster::bench {
namespace {

// By default the papers' key sizes.
std::size_t key_bytes_for(Mode mode, unsigned bits) {
  if (bits == 0) return is_blowfish(mode) ? 56 : has_tags(mode) ? 32 : 16;
  const bool suits = is_blowfish(mode) ? bits >= 32 && bits <= 448 && bits % 8 == 0
                                       : bits == 128 || bits == 192 || bits == 256;
  if (suits) return bits / 8;
  throw Error(ExitCode::usage,
              fmt::format("--bits: {} takes no key of {} bits", is_blowfish(mode) ? "Blowfish" : "AES", bits),
              "AES takes 128, 192 or 256, and Blowfish whole bytes from 32 to 448");
}

BenchRow row_of(const char* group, const Contender& contender, std::uint64_t bytes, unsigned block_threads) {
  BenchRow row{
      .group = group, .name = contender.cipher.name(), .variant = contender.kernel.name, .bytes = bytes};
  row.kernel = contender.kernel.name;
  const std::optional<Design>& design = contender.kernel.design;
  if (!design) return row;
  row.block_threads = block_threads != 0 ? block_threads : design->block_threads;
  row.variant += fmt::format(", {} threads", row.block_threads);
  const CipherCase& cipher = contender.cipher;
  const std::uint64_t rounds = designs::rounds_of({cipher.mode, Key(cipher.key_bytes)});
  row.block_bytes = cipher_block_bytes(cipher.mode);
  row.lookups = rounds * design->round.lookups;
  row.lookup_memory = name_of(design->round.lookup_memory);
  row.state_accesses = rounds * design->round.state_accesses;
  row.arithmetic = rounds * design->round.arithmetic;
  row.global_accesses = design->global_accesses;
  return row;
}

}  // namespace

std::vector<Contender> contenders(const BenchSettings& settings, const MeasurableGpus& gpus) {
  std::vector<KernelInfo> kernels = gpus.list_kernels();
  kernels.push_back(auto_kernel());
  std::vector<Contender> list;
  for (const KernelInfo& kernel : kernels) {
    const bool by_default = kernel.design || kernel.name == "auto";
    if (settings.kernels.empty() ? !by_default : !names_kernel(settings, kernel.name)) continue;
    const Mode mode = settings.mode.value_or(kernel.design ? kernel.design->mode : Mode::ctr);
    list.push_back({kernel, {mode, key_bytes_for(mode, settings.key_bits)}});
  }
  return list;
}

bool can_run(const Contender& contender, const MeasurableGpus& gpus, BenchReport& report) {
  const auto& [kernel, cipher] = contender;
  if (gpus.kernel_serves(gpu_device, kernel.name, cipher.mode)) return true;
  report.left_out.push_back(
      fmt::format("{}, {}: {}", kernel.name, cipher.name(),
                  kernel.does(cipher.mode) ? "this GPU cannot run it" : "not its cipher"));
  return false;
}

Transfers transfers_of(const Contender& contender, const Conditions& conditions) {
  const PipelinePreset preset =
      contender.kernel.design ? contender.kernel.design->pipeline : PipelinePreset{};
  const unsigned streams = conditions.streams != 0 ? conditions.streams
                           : preset.streams != 0   ? preset.streams
                                                   : default_streams;
  const std::uint64_t unit = plain_unit_bytes(contender.cipher.mode);
  const std::uint64_t fragment_bytes =
      preset.streams != 0 ? unit * preset_fragment_units(divide_up(conditions.size, unit), unit, streams)
                          : default_fragment_bytes;
  return {conditions.fragment_size != 0 ? conditions.fragment_size : fragment_bytes,
          {streams, conditions.host_memory.value_or(preset.host_memory),
           conditions.stream_order.value_or(preset.stream_order)}};
}

// The engine waits for a collect once it holds `streams` tasks, so the oldest is collected before the next is
// submitted.
RangeSet stream_through(Engine& engine, const Submission& work, std::uint64_t fragment_units,
                        unsigned streams) {
  std::deque<std::unique_ptr<Pending>> in_flight;
  RangeSet damaged;
  const std::uint64_t units = work.task.units();
  for (std::uint64_t first = 0; first < units; first += fragment_units) {
    if (in_flight.size() == streams) {
      damaged.add(in_flight.front()->collect());
      in_flight.pop_front();
    }
    Submission fragment = work.part({first, std::min(first + fragment_units, units)});
    fragment.task.fragment = first / fragment_units;
    in_flight.push_back(engine.submit(fragment));
  }
  for (const auto& pending : in_flight) damaged.add(pending->collect());
  return damaged;
}

ContenderBench::ContenderBench(const Conditions& conditions, HostMemory memory)
    : conditions_(conditions),
      allocator_(
          conditions.gpus.make_engine({.device = gpu_device, .streams = 1, .host_memory = memory}, trace_)),
      payload_(*allocator_, conditions.size, conditions.threads) {}

BenchRow ContenderBench::alone(const Contender& contender, LaunchShape shape) {
  BenchRow row = row_of("designs", contender, conditions_.size, shape.block_threads);
  const Submission& work = payload_.load(contender.cipher);
  KernelTiming timing =
      conditions_.gpus.time_kernel(gpu_device, contender.kernel.name, work.task, work.input.bytes,
                                   work.output.bytes, conditions_.repeats, shape);
  payload_.check(timing.damaged, fmt::format("{} by kernel {}", row.name, timing.kernel));
  row.seconds = std::move(timing.seconds);
  row.multiprocessors = timing.multiprocessors;
  if (shape.multiprocessors != 0) row.variant += fmt::format(", {} SMs", timing.multiprocessors);
  return row;
}

BenchRow ContenderBench::with_transfers(const Contender& contender, unsigned block_threads,
                                        const Transfers& transfers) {
  const Submission& work = payload_.load(contender.cipher);
  const Mode mode = contender.cipher.mode;
  const std::uint64_t units = std::min(transfers.fragment_bytes / plain_unit_bytes(mode), work.task.units());
  const PipelinePreset& pipeline = transfers.pipeline;
  const std::unique_ptr<Engine> engine =
      conditions_.gpus.make_engine({.device = gpu_device,
                                    .kernel = contender.kernel.name,
                                    .streams = pipeline.streams,
                                    .max_task_bytes = task_buffer_bytes(mode, units),
                                    .block_threads = block_threads,
                                    .stream_order = pipeline.stream_order},
                                   trace_);
  BenchRow row = row_of("transfers", contender, conditions_.size, block_threads);
  row.streams = pipeline.streams;
  row.fragment_bytes = units * plain_unit_bytes(mode);
  row.host_memory = name_of(pipeline.host_memory);
  row.stream_order = name_of(pipeline.stream_order);
  row.variant += fmt::format(", {} x {} {}{}", pipeline.streams, show_size(row.fragment_bytes),
                             row.host_memory, pipeline.stream_order == StreamOrder::serial ? ", serial" : "");
  RangeSet damaged;
  row = timed(row, conditions_.repeats,
              {.work = [&] { damaged.add(stream_through(*engine, work, units, pipeline.streams)); }});
  payload_.check(damaged, fmt::format("{} by {}", row.name, row.variant));
  return row;
}

}  // namespace aes_cluster::bench
