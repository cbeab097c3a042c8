#pragma once

#include "harness/transcript.hpp"

namespace aes_cluster::test {

// Tests that start the test cluster. They skip where it cannot run.
class ClusterTranscript : public Transcript {
 protected:
  // `storage` is a value of test-cluster's --storage, or empty.
  void require_cluster(const std::string& storage) {
    environment["PATH"] += ":" + environment["SOURCE"] + "/tests/cluster";
    const Outcome check = run("test-cluster check " + storage);
    SKIP_UNLESS(check.status == 0, check.err);
  }

  // A command line that runs the script on node0 of a new cluster.
  std::string on_cluster(const std::string& script, const std::string& cluster_options = "") {
    write("../script", script);
    return "test-cluster run " + cluster_options + " bash -e ../script";
  }
};

}  // namespace aes_cluster::test
