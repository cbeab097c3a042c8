#include <fmt/core.h>

#include <set>

#include "bench/repeats.hpp"
#include "bench/sweep.hpp"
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
std::vector<unsigned> block_sizes(const Contender& contender, const Pass& pass) {
  return or_own(contender.kernel.design ? pass.block_threads : std::vector<unsigned>{});
}

}  // namespace

void measure_designs(const Pass& pass, BenchReport& report) {
  std::vector<Contender> list = contenders(pass);
  keep_runnable(list, report.left_out);
  Sweep sweep(pass, HostMemory::pinned);
  for (const Contender& contender : list) {
    for (const unsigned threads : block_sizes(contender, pass)) {
      for (const unsigned multiprocessors : or_own(pass.multiprocessors)) {
        report.rows.push_back(sweep.alone(contender, {threads, multiprocessors}));
      }
    }
  }
}

void measure_transfers(const Pass& pass, BenchReport& report) {
  std::vector<Contender> list = contenders(pass);
  keep_runnable(list, report.left_out);
  // One kind of memory at a time, so that only one payload is held.
  for (const HostMemory memory : {HostMemory::pageable, HostMemory::pinned}) {
    std::optional<Sweep> sweep;
    for (const Contender& contender : list) {
      const Transfers transfers = transfers_of(contender, pass);
      if (transfers.pipeline.host_memory != memory) continue;
      if (!sweep) sweep.emplace(pass, memory);
      for (const unsigned threads : block_sizes(contender, pass)) {
        report.rows.push_back(sweep->with_transfers(contender, threads, transfers));
      }
    }
  }
}

void measure_baselines(const Pass& pass, BenchReport& report) {
  std::set<CipherCase> ciphers;
  for (const Contender& contender : contenders(pass)) ciphers.insert(contender.cipher);
  Trace trace;
  const std::unique_ptr<Engine> engine = make_cpu_engine(trace);
  Workload workload(*engine, pass.size, pass.threads);
  for (const CipherCase& cipher : ciphers) {
    const auto measure = [&](const char* kernel, unsigned threads,
                             const std::function<void(const Work&)>& run) {
      BenchRow row{.group = "baselines",
                   .name = cipher.name(),
                   .variant = fmt::format("{}, {}", kernel, counted(threads, "thread")),
                   .bytes = pass.size,
                   .setup = {.kernel = kernel, .threads = threads}};
      const Work& work = workload.load(cipher);
      report.rows.push_back(timed(row, pass.repeats, {.work = [&] { run(work); }}));
      workload.check({}, fmt::format("{} by {}", row.name, row.variant));
    };
    if (!is_blowfish(cipher.mode) && pass.size > largest_serial_bytes) {
      report.left_out.push_back("serial-table, above " + show_size(largest_serial_bytes) + ": too slow");
    } else if (!is_blowfish(cipher.mode)) {
      measure("serial-table", 1,
              [](const Work& work) { designs::run_serial_tables(work.task, work.input, work.output); });
    }
    for (const unsigned threads : std::set{1U, pass.threads}) {
      measure("openssl", threads, [&](const Work& work) { run_on_cores(work, threads); });
    }
  }
}

}  // namespace aes_cluster::bench
