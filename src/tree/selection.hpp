#pragma once

#include <map>
#include <set>

#include "io/file.hpp"

namespace aes_cluster {

// The part of a tree that --files-from picks. A listed folder comes with all that is in it.
class Selection {
 public:
  using Exists = std::function<bool(const std::string& path)>;

  Selection() = default;  // everything
  // `list` holds lines or, if it has a NUL, NUL-separated paths. They are relative to the tree, or lead
  // through its path `root`, as find prints them. Where both could be meant, `exists` settles which.
  Selection(std::string_view list, const Path& root, const Exists& exists, std::string_view name);
  // Everything if `list` is empty.
  static Selection read(const Path& list, const Path& root, const Exists& exists);

  [[nodiscard]] bool everything() const { return picked_.empty() || picked_.contains(""); }
  // Whether a path is picked, or is a folder on the way to something that is.
  [[nodiscard]] bool includes(std::string_view path) const;
  // Whether it is picked with all that is in it.
  [[nodiscard]] bool takes_all_of(std::string_view path) const;
  void mark_found(const std::string& path) { unfound_.erase(path); }
  // An error for each listed path that was not found in `place`. The tree's own path is `root`.
  [[nodiscard]] std::vector<Error> unfound_errors(const Path& root, std::string_view place,
                                                  const char* hint) const;
  // Throws if a line of the list could have meant this path, which exists after all.
  void check_is_not_meant(const std::string& path) const;
  // For a name that the tree has, and the list does not include.
  void pass_over(const std::string& path) { passed_over_.insert(path); }
  [[nodiscard]] std::vector<std::string> passed_over_within(const std::string& folder) const;
  // Equal for lists that pick the same paths, and empty for everything.
  [[nodiscard]] const std::string& digest() const { return digest_; }

 private:
  [[nodiscard]] Error ambiguity_error(const std::string& one, const std::string& other) const;

  std::set<std::string, std::less<>> picked_;
  std::set<std::string> unfound_;
  std::set<std::string> passed_over_;
  // For a line that could be read in two ways: the path that was chosen, by the one that was not.
  std::map<std::string, std::string> other_meanings_;
  Path root_;
  std::string name_;
  std::string digest_;
};

}  // namespace aes_cluster
