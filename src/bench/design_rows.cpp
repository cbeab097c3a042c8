#include <fmt/core.h>

#include <set>

#include "bench/contenders.hpp"
#include "bench/repeats.hpp"
#include "core/units.hpp"
#include "cuda/designs/serial.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster::bench {
namespace {

constexpr std::uint64_t largest_serial_bytes = 512 * mib;

// 0 stands for the kernel's own choice.
std::vector<unsigned> or_own(const std::vector<unsigned>& counts) {
  return counts.empty() ? std::vector{0U} : counts;
}

// A production kernel has one size of block.
std::vector<unsigned> block_sizes(const Contender& contender, const Conditions& conditions) {
  return or_own(contender.kernel.design ? conditions.block_threads : std::vector<unsigned>{});
}

}  // namespace

void measure_designs(const Conditions& conditions, BenchReport& report) {
  ContenderBench contender_bench(conditions, HostMemory::pinned);
  for (const Contender& contender : contenders(conditions, conditions.gpus)) {
    if (!can_run(contender, conditions.gpus, report)) continue;
    for (const unsigned threads : block_sizes(contender, conditions)) {
      for (const unsigned multiprocessors : or_own(conditions.multiprocessors)) {
        report.rows.push_back(contender_bench.alone(contender, {threads, multiprocessors}));
      }
    }
  }
}

void measure_transfers(const Conditions& conditions, BenchReport& report) {
  std::vector<Contender> list = contenders(conditions, conditions.gpus);
  std::erase_if(list, [&](const Contender& each) { return !can_run(each, conditions.gpus, report); });
  // One kind of memory at a time, so that only one payload is held.
  for (const HostMemory memory : {HostMemory::pageable, HostMemory::pinned}) {
    std::optional<ContenderBench> contender_bench;
    for (const Contender& contender : list) {
      const Transfers transfers = transfers_of(contender, conditions);
      if (transfers.pipeline.host_memory != memory) continue;
      if (!contender_bench) contender_bench.emplace(conditions, memory);
      for (const unsigned threads : block_sizes(contender, conditions)) {
        report.rows.push_back(contender_bench->with_transfers(contender, threads, transfers));
      }
    }
  }
}

void measure_baselines(const Conditions& conditions, BenchReport& report) {
  std::set<CipherCase> ciphers;
  for (const Contender& contender : contenders(conditions, conditions.gpus)) ciphers.insert(contender.cipher);
  const std::unique_ptr<Engine> engine = make_cpu_engine();
  Payload payload(*engine, conditions.size, conditions.threads);
  for (const CipherCase& cipher : ciphers) {
    const auto measure = [&](const char* kernel, unsigned threads,
                             const std::function<void(const Submission&)>& run) {
      BenchRow row{.group = "baselines",
                   .name = cipher.name(),
                   .variant = fmt::format("{}, {}", kernel, counted(threads, "thread")),
                   .bytes = conditions.size,
                   .kernel = kernel,
                   .threads = threads};
      const Submission& work = payload.load(cipher);
      report.rows.push_back(timed(row, conditions.repeats, {.work = [&] { run(work); }}));
      payload.check({}, fmt::format("{} by {}", row.name, row.variant));
    };
    if (!is_blowfish(cipher.mode) && conditions.size > largest_serial_bytes) {
      report.left_out.push_back("serial-table, above " + show_size(largest_serial_bytes) + ": too slow");
    } else if (!is_blowfish(cipher.mode)) {
      measure("serial-table", 1, [](const Submission& work) {
        designs::run_serial_tables(work.task, work.input.bytes, work.output.bytes);
      });
    }
    for (const unsigned threads : std::set{1U, conditions.threads}) {
      measure("openssl", threads, [&](const Submission& work) { run_on_cores(work, threads); });
    }
  }
}

}  // namespace aes_cluster::bench
