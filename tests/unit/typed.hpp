#pragma once

// From the words that a user types to what a job is asked to do.

#include <iterator>
#include <sstream>

#include "cli/command_line.hpp"
#include "cli/job_options.hpp"
#include "support.hpp"

namespace aes_cluster {

// Split at the spaces. There are no quotes.
inline Words words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

inline Arguments parsed(const Words& words) { return std::get<Arguments>(parse_command_line(words)); }

inline JobSpec job_of(const Arguments& arguments) { return job_spec(arguments, 0644); }
inline JobSpec job_of(const std::string& line) { return job_of(parsed(words_of(line))); }

}  // namespace aes_cluster
