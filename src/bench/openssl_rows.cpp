#include <fmt/core.h>

#include <set>

#include "bench/groups.hpp"
#include "bench/payload.hpp"
#include "bench/repeats.hpp"
#include "core/units.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster::bench {

void measure_openssl(const Conditions& conditions, BenchReport& report) {
  const std::unique_ptr<Engine> engine = make_cpu_engine();
  Payload payload(*engine, conditions.size, conditions.threads);
  for (const CipherCase& cipher : {ctr_256, seal_256}) {
    const Submission& work = payload.load(cipher);
    for (const unsigned threads : std::set{1U, conditions.threads}) {
      const BenchRow row{.group = "openssl",
                         .name = cipher.name(),
                         .variant = counted(threads, "thread"),
                         .bytes = conditions.size};
      RangeSet damaged;
      const Trial trial{
          .prepare = [&] { payload.poison_output(); },
          .work = [&] { damaged = run_on_cores(work, threads); },
          .check = [&] { payload.check(damaged, fmt::format("{} on {}", row.name, row.variant)); }};
      report.rows.push_back(timed(row, conditions.repeats, trial));
    }
  }
}

}  // namespace aes_cluster::bench
