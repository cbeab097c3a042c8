#include "cli/core_use.hpp"

#include <fmt/core.h>

#include <map>

#include "core/bytes.hpp"

namespace aes_cluster {

std::optional<std::string> one_core_note(const std::vector<CoreUse>& ranks, std::uint64_t job_bytes) {
  constexpr std::uint64_t smallest_job_bytes =
      256 * mib;  // a smaller one takes a fraction of a second anyway
  constexpr double busy = 0.8;
  if (job_bytes < smallest_job_bytes) return std::nullopt;
  std::map<std::string, unsigned> cores_of_job;  // by host
  for (const CoreUse& rank : ranks) cores_of_job[rank.host] += rank.usable_cores;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const CoreUse& rank = ranks[i];
    if (!rank.one_core || rank.busy_cores < busy || cores_of_job[rank.host] >= rank.online_cores) continue;
    return fmt::format(
        "rank {} was bound to one core, and kept it busy; more cores would be faster (under srun, raise "
        "--cpus-per-task; under mpirun, add --bind-to none)",
        i);
  }
  return std::nullopt;
}

}  // namespace aes_cluster
