#include "run/seams.hpp"

#include <fmt/core.h>

#include "engine/cpu_engine.hpp"
#include "io/sighting.hpp"
#include "run/sinks.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t largest_page_bytes = 64 * kib;

std::optional<std::uint64_t> redo_and_compare(const Fragment& fragment, Store& input, Store& output) {
  std::vector<std::uint8_t> from(fragment.task.input_bytes);
  std::vector<std::uint8_t> to(fragment.task.output_bytes());
  input.read(fragment.input.begin, Bytes(from).first(fragment.input.size()));
  fragment.pad(from);
  run_on_cpu(fragment.task, from, to);
  return first_difference(output, fragment.output.begin,
                          Bytes(to).subspan(fragment.skipped, fragment.output.size()), false);
}

}  // namespace

std::unique_ptr<Store> open_uncached(File file) {
  if (!is_on_local_disk(file)) file.drop_cache();
  return std::make_unique<PosixStore>(std::move(file), false);
}

void check_seams(const Plan& plan, const std::vector<std::uint64_t>& seams, Store& input, Store& output,
                 const Path& name) {
  const std::uint64_t margin = divide_up(largest_page_bytes, output_unit_bytes(plan.cipher.mode));
  for (const std::uint64_t seam : seams) {
    const Range units = overlap({seam - std::min(seam, margin), seam + margin}, plan.units());
    const auto at = redo_and_compare(plan.fragment(units), input, output);
    if (!at) continue;
    throw Error(ExitCode::failure,
                fmt::format("{}: does not hold what was written at byte {}", name.native(), *at),
                "this file system may be unsafe for several writers; start afresh with --io scatter");
  }
}

}  // namespace aes_cluster
