#include "core/hints.hpp"

#include <algorithm>

namespace aes_cluster {
namespace {

ForeignOptions& foreign_to_this_process() {
  static ForeignOptions foreign;
  return foreign;
}

bool needs_a_foreign_option(std::string_view remedy, const ForeignOptions& foreign) {
  for (std::size_t at = 0; at < remedy.size();) {
    const std::size_t end =
        std::min(remedy.find_first_not_of("-abcdefghijklmnopqrstuvwxyz", at), remedy.size());
    const std::string_view word = remedy.substr(at, end - at);
    if (std::ranges::count(foreign.commands, word) != 0) return false;
    if (foreign.options.contains(word)) return true;
    at = end + 1;
  }
  return false;
}

}  // namespace

std::string without_foreign_remedies(std::string_view hint, const ForeignOptions& foreign) {
  std::string kept;
  std::string_view joint;
  while (!hint.empty()) {
    const std::size_t end = std::min({hint.find("; "), hint.find(", or "), hint.size()});
    const std::string_view remedy = hint.substr(0, end);
    const std::string_view next_joint = hint.substr(end, hint.substr(end).starts_with(';') ? 2 : 5);
    const bool stays = !needs_a_foreign_option(remedy, foreign);
    if (stays && kept.empty())
      kept = remedy.substr(remedy.starts_with("or ") ? 3 : 0);
    else if (stays)
      kept.append(joint).append(remedy);
    // What follows a clause that has gone whole still begins a clause of its own.
    if (stays || next_joint.starts_with(';')) joint = next_joint;
    hint.remove_prefix(end + next_joint.size());
  }
  return kept;
}

void set_foreign_options(ForeignOptions foreign) { foreign_to_this_process() = std::move(foreign); }

std::string hint_to_show(const Error& error) {
  return without_foreign_remedies(error.hint(), foreign_to_this_process());
}

}  // namespace aes_cluster
