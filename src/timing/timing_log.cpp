#include "timing/timing_log.hpp"

#include <fmt/core.h>

#include "core/bytes.hpp"
#include "timing/hdf5_handle.hpp"

namespace aes_cluster {
namespace {

constexpr std::int64_t schema_version = 2;

struct RankEvent : Event {
  std::size_t rank = 0;
};

static_assert(static_cast<std::int64_t>(no_fragment) == -1, "the log's name for no fragment");

Table event_table(const std::vector<RankReport>& ranks) {
  std::vector<RankEvent> events;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const Event& event : ranks[rank].events) events.push_back({event, rank});
  }
  const auto phase = [](const Event& event) { return phase_names.at(static_cast<std::size_t>(event.phase)); };
  return {column_of("rank", events, &RankEvent::rank),
          column_of("fragment", events, &Event::fragment),
          column_of("phase", events, phase),
          column_of("start", events, [](const Event& event) { return to_seconds(event.ns.begin); }),
          column_of("end", events, [](const Event& event) { return to_seconds(event.ns.end); }),
          column_of("bytes", events, &Event::bytes),
          column_of("thread", events, &Event::thread),
          column_of("stream", events, &Event::stream)};
}

Table rank_table(const std::vector<RankReport>& ranks) {
  return {column_of("host", ranks, &RankReport::host), column_of("device", ranks, &RankReport::device),
          column_of("bytes", ranks, &RankReport::bytes),
          column_of("cpu_seconds", ranks, &RankReport::cpu_seconds)};
}

Attributes root_attributes(const JobReport& report) {
  std::uint64_t dropped_events = 0;
  for (const RankReport& rank : report.ranks) dropped_events += rank.dropped_events;
  Attributes attributes{{"schema_version", schema_version},
                        {"ranks", narrow<std::int64_t>(report.ranks.size())},
                        {"bytes", narrow<std::int64_t>(report.bytes)},
                        {"wall_seconds", report.wall_seconds},
                        {"exit_code", static_cast<std::int64_t>(report.exit_code)},
                        {"dropped_events", narrow<std::int64_t>(dropped_events)},
                        {"hdf5_version", hdf5_version()}};
  attributes.insert(report.settings.begin(), report.settings.end());  // keeps the ones above if names clash
  return attributes;
}

// An attribute of the root. It throws unless that is one number.
std::int64_t number_in(const hdf5::Handle& file, const char* name) {
  const hdf5::Handle attribute(H5Aopen(file.id(), name, H5P_DEFAULT), "H5Aopen");
  const hdf5::Handle space(H5Aget_space(attribute.id()), "H5Aget_space");
  if (H5Sget_simple_extent_npoints(space.id()) != 1)
    throw Error(ExitCode::failure, fmt::format("HDF5: the attribute {} is not one number", name));
  std::int64_t value = 0;
  hdf5::check(H5Aread(attribute.id(), H5T_NATIVE_INT64, &value), "H5Aread");
  return value;
}

}  // namespace

std::vector<std::uint8_t> timing_log_image(const JobReport& report) {
  Hdf5Content content;
  content.attributes = root_attributes(report);
  for (std::size_t phase = 0; phase < phase_names.size(); ++phase) {
    std::vector<double>& seconds = content.arrays[fmt::format("/phases/{}", phase_names.at(phase))];
    for (const RankReport& rank : report.ranks) seconds.push_back(rank.phases.at(phase));
  }
  content.tables["/events"] = event_table(report.ranks);
  content.tables["/ranks"] = rank_table(report.ranks);
  return hdf5_image(content);
}

bool is_log_of_unfinished_job(const std::filesystem::path& path) try {
  std::error_code unreachable;
  if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(path, unreachable))) return false;
  hdf5::silence_errors();
  const hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), "H5Fopen");
  const htri_t has_phases = H5Lexists(file.id(), "phases", H5P_DEFAULT);
  hdf5::check(has_phases, "H5Lexists");
  return has_phases != 0 && number_in(file, "schema_version") == schema_version &&
         number_in(file, "exit_code") != 0;
} catch (const Error&) {
  return false;  // it is some other file
}

}  // namespace aes_cluster
