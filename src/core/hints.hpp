#pragma once

// Most errors arise in code that several commands share, and their hints offer every remedy that any of those
// has. The user is shown only the remedies that the running command takes.

#include <set>
#include <vector>

#include "core/error.hpp"

namespace aes_cluster {

// What the running command cannot do.
struct ForeignOptions {
  std::set<std::string, std::less<>> options{};  // such as "--resume"
  std::vector<std::string> commands{};  // an option that follows one of these words is that command's
};

// A hint lists remedies, joined by "; " or ", or ". This leaves out those that need one of the options.
std::string without_foreign_remedies(std::string_view hint, const ForeignOptions& foreign);

// A process runs one command. Call this once that is known, and before another thread may report an error.
void set_foreign_options(ForeignOptions foreign);
std::string hint_to_show(const Error& error);

}  // namespace aes_cluster
