#include "bench/bench.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "bench/contenders.hpp"
#include "bench/groups.hpp"
#include "bench/machine.hpp"
#include "bench/scratch_file.hpp"
#include "core/error.hpp"
#include "core/host.hpp"
#include "core/openssl.hpp"

namespace aes_cluster::bench {
namespace {

// The slowest designs would take seconds over the default payload.
constexpr std::uint64_t default_design_bytes = 128 * mib;
constexpr std::array<std::string_view, 5> gpu_groups{"kernels", "pipeline", "designs", "transfers", "leaks"};
constexpr unsigned most_repeats = 1000;
constexpr unsigned most_streams = 64;

void require_within(const char* option, unsigned value, unsigned lowest, unsigned highest) {
  if (value >= lowest && value <= highest) return;
  throw Error(ExitCode::usage, fmt::format("{}: {} is out of range", option, value),
              fmt::format("choose a number from 1 to {}", highest));
}

void require_group(const std::string& name) {
  if (std::ranges::count(bench_groups, name) != 0) return;
  throw Error(ExitCode::usage, fmt::format("--only: '{}' is unknown", name),
              fmt::format("choose from {}", fmt::join(bench_groups, ", ")));
}

Room tightest_room(const BenchSettings& settings, const GpuList& found) {
  std::vector<Room> rooms{{"host memory", usable_memory_bytes()}};
  if (!found.gpus.empty()) rooms.push_back({"GPU memory", found.gpus.at(gpu_device).memory_bytes});
  if (wants(settings, "files")) {
    rooms.push_back({"space in " + settings.directory, free_space_bytes(settings.directory)});
  }
  return *std::ranges::min_element(rooms, {}, &Room::bytes);
}

void measure_size(const Conditions& conditions, bool has_gpu, BenchReport& report) {
  Conditions study = conditions;
  if (conditions.sizes.empty()) study.size = std::min(conditions.size, default_design_bytes);
  if (has_gpu && (wants(conditions, "kernels") || wants(conditions, "pipeline")))
    measure_gpu(conditions, report);
  if (has_gpu && wants(conditions, "designs")) measure_designs(study, report);
  if (has_gpu && wants(conditions, "transfers")) measure_transfers(study, report);
  if (wants(conditions, "baselines")) measure_baselines(study, report);
  if (wants(conditions, "openssl")) measure_openssl(conditions, report);
  if (wants(conditions, "files")) measure_files(conditions, report);
}

}  // namespace

void validate(const BenchSettings& settings, const MeasurableGpus& gpus) {
  require_within("--repeats", settings.repeats, 1, most_repeats);
  require_within("--streams", settings.streams, 0, most_streams);
  require_within("--threads", settings.threads, 0, most_threads);
  for (const std::string& group : settings.groups) require_group(group);
  static_cast<void>(contenders(settings, gpus));  // checks the key's size
  if (settings.fragment_size != 0 && settings.fragment_size < chunk_bytes) {
    throw Error(ExitCode::usage, "--fragment-size: less than one chunk", "choose 16K or more");
  }
  if (!wants(settings, "files") && !wants(settings, "storage")) return;
  if (settings.directory.empty()) throw Error(ExitCode::usage, "--directory: empty", "name a folder");
  // A folder that cannot be written fails now, and not after the other groups have run.
  make_scratch_file(settings.directory);
}

std::vector<Conditions> conditions_for_each_size(const BenchSettings& settings, const MeasurableGpus& gpus,
                                                 const GpuList& found) {
  const Room room = tightest_room(settings, found);
  std::vector<Conditions> each_size;
  for (const std::uint64_t size :
       settings.sizes.empty() ? std::vector{default_size(room.bytes)} : settings.sizes) {
    room.check_holds(size);
    each_size.push_back({settings, size, gpus});
    if (settings.threads == 0) each_size.back().threads = usable_cores();
  }
  return each_size;
}

Attributes describe(const Conditions& conditions, const GpuList& found) {
  Attributes attributes{{"version", AES_CLUSTER_VERSION},
                        {"openssl_version", openssl_version()},
                        {"host", host_name()},
                        {"cpu", cpu_name()},
                        {"size", narrow<std::int64_t>(conditions.size)},
                        {"repeats", std::int64_t{conditions.repeats}},
                        {"threads", std::int64_t{conditions.threads}}};
  if (wants(conditions, "files")) attributes["directory"] = conditions.directory;
  if (found.gpus.empty()) return attributes;
  const GpuInfo& gpu = found.gpus.at(gpu_device);
  attributes.insert(
      {{"gpu", gpu.name},
       {"cuda_version", conditions.gpus.cuda_version()},
       {"gpu_multiprocessors", std::int64_t{gpu.multiprocessors}},
       {"gpu_clock_hz", gpu.clock_hz},
       {"kernel", conditions.kernels.empty() ? "all" : fmt::format("{}", fmt::join(conditions.kernels, ","))},
       {"fragment_size", narrow<std::int64_t>(conditions.fragment_size)},
       {"streams", std::int64_t{conditions.streams}}});
  return attributes;
}

}  // namespace aes_cluster::bench

namespace aes_cluster {

BenchReport run_bench(const BenchSettings& settings, const MeasurableGpus& gpus, const BenchReport& storage) {
  bench::validate(settings, gpus);
  const auto wanted = [&](std::string_view group) { return bench::wants(settings, group); };
  const GpuList found = std::ranges::any_of(bench::gpu_groups, wanted) ? gpus.list() : GpuList{};
  const bool has_gpu = !found.gpus.empty();
  // The other groups hold the payload in memory, which the storage's may well exceed.
  BenchSettings in_memory = settings;
  if (settings.groups == std::vector<std::string>{"storage"}) in_memory.sizes.clear();
  const std::vector<bench::Conditions> each_size = bench::conditions_for_each_size(in_memory, gpus, found);

  BenchReport report = storage;
  report.settings.merge(bench::describe(each_size.back(), found));
  for (const std::string_view group : bench::gpu_groups) {
    if (!has_gpu && wanted(group)) report.left_out.push_back(fmt::format("{}: {}", group, found.why_none));
  }
  for (const bench::Conditions& conditions : each_size) bench::measure_size(conditions, has_gpu, report);
  if (has_gpu && wanted("leaks")) bench::measure_leaks(settings, gpus, report);
  std::set<std::string> noted;
  std::erase_if(report.left_out, [&](const std::string& note) { return !noted.insert(note).second; });
  if (has_gpu || !report.rows.empty()) return report;
  throw Error(ExitCode::failure, fmt::format("bench: nothing to measure without a GPU: {}", found.why_none),
              "run it on a node with a GPU, or leave out --only");
}

}  // namespace aes_cluster
