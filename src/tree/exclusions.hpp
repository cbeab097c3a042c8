#pragma once

#include <string>
#include <vector>

#include "io/file.hpp"

namespace aes_cluster {

// What the user has given for --exclude-from and --exclude.
struct ExclusionSpec {
  std::vector<Path> files{};
  std::vector<std::string> patterns{};

  [[nodiscard]] bool given() const { return !files.empty() || !patterns.empty(); }
};

// Patterns for the paths within a tree, by the rules of .gitignore. Of those that match, the last counts.
class Exclusions {
 public:
  struct Pattern {
    std::string text;                // as the user wrote it
    std::string origin;              // what errors call the place where they did
    std::vector<std::string> steps;  // between the slashes; "**" stands for any number of names
    std::string ending;              // all that it matches ends so, which rules most paths out quickly
    bool takes_back = false;         // it starts with "!"
    bool only_folders = false;       // it ends in a slash
    bool from_the_top = false;       // it has another slash; otherwise it is for a name at any depth
  };

  // The files come first, so the command line's patterns overrule theirs.
  static Exclusions read(const ExclusionSpec& spec);

  // These two refuse a pattern that no path could match.
  void add(std::string_view pattern, std::string origin);
  void add_lines(std::string_view text, std::string_view name);

  [[nodiscard]] bool empty() const { return patterns_.empty(); }
  [[nodiscard]] const std::vector<Pattern>& patterns() const { return patterns_; }
  // Whether a path is excluded, or lies in a folder that is.
  [[nodiscard]] bool cover(std::string_view path, bool is_folder) const;

 private:
  [[nodiscard]] bool match(std::string_view path, bool is_folder) const;

  std::vector<Pattern> patterns_;
};

}  // namespace aes_cluster
