#pragma once

#include <set>

#include "io/publish.hpp"
#include "job/job.hpp"
#include "pretend_gpu.hpp"
#include "support.hpp"

namespace aes_cluster {

// Whole jobs in this process, on several threads and a pretend GPU.
class Jobs : public testing::Test {
 protected:
  Jobs() {
    std::filesystem::create_directory(folder_);
    write_whole(folder_ / "key", bytes_of(std::string(64, 'a')), 0600, {.durable = false});
    write_whole(folder_ / "data", seeded_bytes(2 * mib + 77, 9), 0600, {.durable = false});
    spec_.keys.key_file = folder_ / "key";
    spec_.engine.backend = Backend::gpu;
    spec_.engine.lanes.fragment_bytes = 64 * kib;
    spec_.engine.lanes.threads = 4;
    spec_.output.sync = false;
  }
  ~Jobs() override { std::filesystem::remove_all(folder_); }

  // `other` is the output, or the original to verify against. A job on one file throws its failure.
  JobResult run(Operation operation, const char* input, const char* other = nullptr) const {
    JobSpec spec = spec_;
    spec.operation = operation;
    spec.input.path = folder_ / input;
    if (other != nullptr)
      (operation == Operation::verify ? spec.input.against : spec.output.path) = folder_ / other;
    Communicator communicator({});
    Team team(communicator);
    Console console(false);
    return run_job(spec, team, console, gpus_);
  }

  [[nodiscard]] std::set<std::string> names() const {
    const std::vector<std::string> all = names_in(folder_);
    return {all.begin(), all.end()};
  }

  JobSpec spec_;
  PretendGpus gpus_;
  const Path folder_ = std::filesystem::temp_directory_path() / ("aes_cluster-test-" + new_id());
};

}  // namespace aes_cluster
