#include "bench/storage.hpp"

#include <fmt/core.h>

#include "bench/groups.hpp"
#include "bench/machine.hpp"
#include "bench/repeats.hpp"
#include "bench/shared_copy.hpp"
#include "core/units.hpp"
#include "io/file_system.hpp"

namespace aes_cluster {
namespace {

// No one way is the fastest on all storage. A disk wants many requests at once, and a network file system may
// stop reading ahead if it gets them.
std::vector<bench::CopyWay> ways_to_try(const BenchSettings& settings, unsigned cores, bool is_local) {
  std::vector<bench::CopyWay> ways;
  for (const unsigned threads :
       settings.threads != 0 ? std::vector{settings.threads} : std::vector{2U, std::max(cores, 8U)}) {
    ways.push_back({"buffered", ReadMode::pread, WriteMode::pwrite, threads});
    ways.push_back({"direct", ReadMode::direct, WriteMode::direct, threads});
    // Hosts that map one network file would overwrite each other's pages.
    if (is_local) ways.push_back({"mapped", ReadMode::mapped, WriteMode::mapped, threads});
  }
  return ways;
}

// Tries each way once. The fastest is then timed anew, so that a lucky trial does not become the ceiling.
void add_rows(bench::SharedCopy& copy, const std::vector<bench::CopyWay>& ways, unsigned repeats, Team& team,
              std::vector<BenchRow>& rows) {
  const auto measure = [&](const char* name, const bench::CopyWay& way, unsigned runs) {
    BenchRow row{
        .group = "storage",
        .name = name,
        .variant = fmt::format("{}, {} of {}", way.name, counted(narrow<unsigned>(team.size()), "rank"),
                               counted(way.threads, "thread")),
        .bytes = copy.size(),
        .fragment_bytes = copy.piece_bytes(),
        .threads = way.threads};
    for (unsigned run = 0; run < runs; ++run) row.seconds.push_back(copy.run(way));
    return row;
  };
  std::vector<BenchRow> trials;
  trials.reserve(ways.size());
  for (const bench::CopyWay& way : ways) trials.push_back(measure("one trial", way, 1));
  auto fastest =
      narrow<std::size_t>(std::ranges::min_element(trials, {}, &BenchRow::seconds) - trials.begin());
  team.share(fastest);
  const BenchRow ceiling = measure("ceiling", ways.at(fastest), repeats);
  copy.check();
  rows.push_back(ceiling);
  for (const BenchRow& trial : trials) rows.push_back(bench::compared(trial, ceiling));
}

// On rank 0.
std::vector<std::uint64_t> sizes_of(const BenchSettings& settings, unsigned ranks) {
  const bench::Room room{"space in " + settings.directory, bench::free_space_bytes(settings.directory)};
  if (settings.sizes.empty()) return {ranks * bench::default_size(room.bytes / ranks)};
  room.check_holds(std::ranges::max(settings.sizes));
  return settings.sizes;
}

BenchReport describe(const BenchSettings& settings, Team& team, std::uint64_t size) {
  BenchReport report{.settings = {{"directory", settings.directory},
                                  {"file_system", file_system_of(settings.directory)},
                                  {"size", narrow<std::int64_t>(size)},
                                  {"ranks", std::int64_t{team.size()}},
                                  {"hosts", std::int64_t{team.communicator().hosts()}}}};
  if (is_in_memory(File::open(settings.directory, O_PATH)))
    report.left_out.push_back(fmt::format("a cold copy: {} is in memory", settings.directory));
  return report;
}

}  // namespace

BenchSettings with_groups_for(BenchSettings settings, int ranks) {
  if (!settings.groups.empty() || ranks == 1) return settings;
  settings.groups.assign(bench_groups.begin(), bench_groups.begin() + default_group_count);
  std::ranges::replace(settings.groups, std::string("files"), std::string("storage"));
  return settings;
}

BenchReport measure_storage(const BenchSettings& settings, Team& team, bool required) {
  if (!bench::wants(settings, "storage")) return {};
  const auto ranks = narrow<unsigned>(team.size());
  std::vector<std::uint64_t> sizes;
  BenchReport report;
  bool is_local = false;
  team.lead([&] {
    sizes = sizes_of(settings, ranks);
    report = describe(settings, team, sizes.back());
    is_local = is_on_local_disk(File::open(settings.directory, O_PATH));
  });
  unsigned cores = team.communicator().cores();
  team.share(sizes, is_local, cores);
  const std::vector<bench::CopyWay> ways = ways_to_try(settings, cores, is_local);

  for (const std::uint64_t size : sizes) {
    bench::SharedCopy copy(team, settings, size, ways.back().threads);
    if (!copy.create()) {
      const Error unshared(
          ErrorKind::failure, settings.directory, "the ranks do not all see this folder",
          "name a shared one with --directory; for a node's own disk, run on that node alone");
      if (required) throw SharedError(unshared);
      return {.left_out = {fmt::format("storage: {}", unshared.what())}};
    }
    add_rows(copy, ways, settings.repeats, team, report.rows);
    copy.remove();
  }
  return report;
}

}  // namespace aes_cluster
