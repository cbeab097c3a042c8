#include "tree/exclusions.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "io/folder.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t most_pattern_bytes = 16 * mib;

std::vector<std::string> pieces_between(char separator, std::string_view text) {
  std::vector<std::string> pieces;
  for (std::size_t begin = 0, end = 0; end != std::string_view::npos; begin = end + 1) {
    end = text.find(separator, begin);
    pieces.emplace_back(text.substr(begin, end - begin));
  }
  return pieces;
}

bool ends_in_an_escape(std::string_view text) {
  return (text.size() - (text.find_last_not_of('\\') + 1)) % 2 == 1;
}

std::string_view without_final_blanks(std::string_view text) {
  while (text.find_last_of(" \t\r") == text.size() - 1 && !text.empty() &&
         !ends_in_an_escape(text.substr(0, text.size() - 1)))
    text.remove_suffix(1);
  return text;
}

bool name_matches(const std::string& step, const std::string& name) {
  return fnmatch(step.c_str(), name.c_str(), 0) == 0;
}

// After a mismatch, only the latest "**" needs to take one more name, so there is no deep backtracking.
bool path_matches(const std::vector<std::string>& steps, const std::vector<std::string>& names) {
  std::size_t step = 0;
  std::optional<std::size_t> after_stars;
  for (std::size_t name = 0, taken = 0; name < names.size();) {
    if (step < steps.size() && steps[step] == "**") {
      after_stars = ++step;
      taken = name;
    } else if (step < steps.size() && name_matches(steps[step], names[name])) {
      ++step;
      ++name;
    } else if (after_stars) {
      step = *after_stars;
      name = ++taken;
    } else {
      return false;
    }
  }
  return step == steps.size();
}

}  // namespace

Exclusions Exclusions::read(const ExclusionSpec& spec) {
  Exclusions exclusions;
  std::vector<std::uint8_t> buffer(spec.files.empty() ? 0 : most_pattern_bytes + 1);
  for (const Path& given : spec.files) {
    const Path path = is_standard(given) ? "/dev/stdin" : given;
    const ConstBytes text = read_small_file(path, buffer, "a list of patterns", ExitCode::usage);
    if (const auto status = status_of(path); text.empty() && status && S_ISFIFO(status->st_mode)) {
      throw Error(ErrorKind::usage, path.native(), "is an empty pipe, so nothing would be excluded",
                  "check the command that feeds it, and that no other option reads it");
    }
    exclusions.add_lines(text_of(text), path.native());
  }
  for (const std::string& pattern : spec.patterns) exclusions.add(pattern, "--exclude");
  return exclusions;
}

void Exclusions::add_lines(std::string_view text, std::string_view name) {
  text = saved_text(bytes_of(text), name);
  if (text.find('\0') != std::string_view::npos)
    throw Error(ErrorKind::usage, name, "holds a NUL character", "write one pattern on each line");
  std::size_t number = 0;
  for (const std::string& whole : pieces_between('\n', text)) {
    const std::string_view line = without_final_blanks(whole);
    ++number;
    if (line.find('\r') != std::string_view::npos && text.find('\n') == std::string_view::npos)
      throw Error(ErrorKind::usage, name, "its lines end in CR alone", "save it with LF or CRLF line ends");
    if (!line.empty() && !line.starts_with('#')) add(line, fmt::format("{}: line {}", name, number));
  }
}

void Exclusions::add(std::string_view pattern, std::string origin) {
  Pattern added{.text = std::string(pattern), .origin = std::move(origin), .steps = {}, .ending = {}};
  const auto refuse = [&](const char* cause, const char* hint) {
    throw Error(ExitCode::usage,
                fmt::format("{}: '{}' can match nothing, since it {}", added.origin, added.text, cause),
                hint);
  };
  pattern = without_final_blanks(pattern);
  added.takes_back = pattern.starts_with('!');
  if (added.takes_back) pattern.remove_prefix(1);
  added.only_folders = pattern.ends_with('/');
  if (added.only_folders) pattern.remove_suffix(1);
  added.from_the_top = pattern.find('/') != std::string_view::npos;
  if (pattern.starts_with('/')) pattern.remove_prefix(1);

  added.steps = pieces_between('/', pattern);
  for (std::string& step : added.steps) {
    if (step.empty() || step == "." || step == "..")
      refuse("has a name that is empty, '.' or '..'", "write /NAME for what lies at the top of the folder");
    if (ends_in_an_escape(step)) refuse("has a name that ends in a backslash", "write two, or none");
    if (step.size() > 2 && step.find_first_not_of('*') == std::string::npos) step = "**";
  }
  // "a/**" is all that lies in a, and not a itself.
  if (added.from_the_top && added.steps.back() == "**") added.steps.emplace_back("*");
  added.ending = added.steps.back().substr(added.steps.back().find_last_of("*?[]\\") + 1);
  patterns_.push_back(std::move(added));
}

bool Exclusions::cover(std::string_view path, bool is_folder) const {
  for (; !empty() && !path.empty(); path = parent_of(path)) {
    if (match(path, std::exchange(is_folder, true))) return true;
  }
  return false;
}

bool Exclusions::match(std::string_view path, bool is_folder) const {
  const auto last = std::find_if(patterns_.rbegin(), patterns_.rend(), [&](const Pattern& pattern) {
    if ((pattern.only_folders && !is_folder) || !path.ends_with(pattern.ending)) return false;
    return pattern.from_the_top
               ? path_matches(pattern.steps, pieces_between('/', path))
               : name_matches(pattern.steps.front(), std::string(path.substr(path.rfind('/') + 1)));
  });
  return last != patterns_.rend() && !last->takes_back;
}

}  // namespace aes_cluster
