#pragma once

// What the user is told at the end of --per-node.

#include "cli/summary.hpp"

namespace aes_cluster {

// What one node's job did, as its first rank knows it.
struct NodeReport {
  std::string host{};
  std::string input{};
  std::string output{};
  bool ran_to_its_end = false;  // though entries of a tree may have failed
  JobResult result{};
  Preview preview{};  // of a dry run
  std::optional<Error> error{};
  std::vector<Console::Line> lines{};
};

// Collective, as show_result is. It gives each node's lines and failure under its name, then one summary and
// one timing log, and throws the failure with the highest exit code.
void show_node_reports(const Invocation& call, JobLog& log, const NodeReport& own);

}  // namespace aes_cluster
