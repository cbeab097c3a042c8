#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace aes_cluster {

// The cores that one rank had, and how it used them. The counts are of hardware threads.
struct CoreUse {
  std::string host;
  bool one_core = false;  // the rank was bound to one physical core
  unsigned usable_cores = 1;
  unsigned online_cores = 1;  // of its host
  double busy_cores = 0;      // on average
};

// Says so if a rank kept its one core busy, while its host had cores that the job did not get. Launchers bind
// ranks like that unless they are told otherwise.
std::optional<std::string> one_core_note(const std::vector<CoreUse>& ranks, std::uint64_t job_bytes);

}  // namespace aes_cluster
