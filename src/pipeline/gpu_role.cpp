#include "pipeline/gpu_role.hpp"

#include "core/bytes.hpp"

namespace aes_cluster {
namespace {

// These were measured on Hopper GPUs with Xeon cores. A job near a threshold takes as long either way, so
// they need not be exact.
constexpr double start_core_seconds = 0.3;  // to start CUDA; the ranks of a node take turns at it
constexpr double exit_seconds = 0.12;       // to end it, which no work can hide
constexpr double shortest_pace_seconds = 0.015;
// With less left, the start costs the cores more than the cipher would.
constexpr std::uint64_t fewest_bytes = 2 * gib;

// A GPU that takes over must keep up with the storage, and hardly delay the job's end.
bool pays_to_take_over(double seconds_left, double rate, double ranks) {
  constexpr double most_bytes_per_second = 10e9;
  constexpr double most_delay = 0.04;
  return ranks * rate <= most_bytes_per_second && ranks * exit_seconds <= most_delay * seconds_left;
}

// The share of its feeding core's time that the GPU spares. Output that a core must copy is slower to copy
// from the GPU's buffers than from its own cache, which leaves several cores no gain at all. Beside very many
// cores, the gain is not worth the GPU's buffers.
double spared_share(const Circumstances& circumstances) {
  if (circumstances.cores_copy) return circumstances.cores == 1 ? 0.12 : 0;
  return circumstances.cores <= 16 ? 0.6 : 0;
}

}  // namespace

GpuRole gpu_role(const Pace& pace, const Circumstances& circumstances) {
  // A pipe does not tell its length, so as much is taken to be left as has come.
  const std::uint64_t bytes_left = pace.bytes_left == unbounded ? pace.bytes : pace.bytes_left;
  if (pace.bytes == 0 || pace.seconds < shortest_pace_seconds || bytes_left < fewest_bytes)
    return GpuRole::none;
  const double cores = circumstances.cores;
  const double ranks = circumstances.ranks_on_node;
  const double rate = static_cast<double>(pace.bytes) / pace.seconds;
  const double seconds_left = static_cast<double>(bytes_left) / rate;
  const double seconds_after_start = seconds_left - ranks * start_core_seconds;

  const bool cores_wait = pace.cpu_seconds / pace.seconds < 0.5 * cores + 0.25;
  if (cores_wait)
    return pays_to_take_over(seconds_after_start, rate, ranks) ? GpuRole::takes_over : GpuRole::none;
  // A lone core starts CUDA before it goes on, which the cost below counts.
  const double gain =
      (circumstances.cores == 1 ? seconds_left : seconds_after_start) * spared_share(circumstances) / cores;
  return gain > ranks * (start_core_seconds / cores + exit_seconds) ? GpuRole::helps : GpuRole::none;
}

}  // namespace aes_cluster
