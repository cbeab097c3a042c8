#include <fmt/core.h>

#include <set>

#include "bench/groups.hpp"
#include "bench/repeats.hpp"
#include "bench/workload.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster::bench {

void measure_openssl(const Pass& pass, BenchReport& report) {
  Trace trace;
  const std::unique_ptr<Engine> engine = make_cpu_engine(trace);
  Workload workload(*engine, pass.size, pass.threads);
  for (const CipherCase& cipher : {ctr_256, seal_256}) {
    const Work& work = workload.load(cipher);
    for (const unsigned threads : std::set{1U, pass.threads}) {
      const BenchRow row{.group = "openssl",
                         .name = cipher.name(),
                         .variant = counted(threads, "thread"),
                         .bytes = pass.size};
      RangeSet damaged;
      const Trial trial{
          .prepare = [&] { workload.spoil_output(); },
          .work = [&] { damaged = run_on_cores(work, threads); },
          .check = [&] { workload.check(damaged, fmt::format("{} on {}", row.name, row.variant)); }};
      report.rows.push_back(timed(row, pass.repeats, trial));
    }
  }
}

}  // namespace aes_cluster::bench
