#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/trace.hpp"
#include "timing/hdf5_image.hpp"

namespace aes_cluster {

struct RankReport {
  std::string host;
  std::string device;
  std::uint64_t bytes = 0;  // of plaintext, through this rank's engine
  double cpu_seconds = 0;
  PhaseSeconds phases{};
  std::vector<Event> events;  // in nanoseconds since the first rank started
  std::uint64_t dropped_events = 0;
};

struct JobReport {
  std::uint64_t bytes = 0;  // of plaintext, in this run alone
  double wall_seconds = 0;
  ExitCode exit_code = ExitCode::done;
  Attributes settings;
  std::vector<RankReport> ranks;
};

// The bytes of the HDF5 file that docs/timing-log.md describes.
std::vector<std::uint8_t> timing_log_image(const JobReport& report);

// Whether this file is such a log, of a job that was stopped or failed.
bool is_log_of_unfinished_job(const std::filesystem::path& path);

}  // namespace aes_cluster
