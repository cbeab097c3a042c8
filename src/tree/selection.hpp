#pragma once

#include <map>
#include <set>

#include "tree/exclusions.hpp"

namespace aes_cluster {

// The part of a tree that a job takes: what --files-from picks, less what is excluded. A listed folder comes
// with all that is in it.
class Selection {
 public:
  using Exists = std::function<bool(const std::string& path)>;

  Selection() = default;  // everything
  // `list` holds lines or, if it has a NUL, NUL-separated paths. They are relative to the tree, or lead
  // through its path `root`, as find prints them. Where both could be meant, `exists` settles which.
  Selection(std::string_view list, const Path& root, const Exists& exists, std::string_view name);
  // Everything if `list` is empty.
  static Selection read(const Path& list, const Path& root, const Exists& exists);

  // Refuses a pattern that leads through the tree's path `root`, as it would exclude nothing.
  void exclude(Exclusions exclusions, const Path& root, const Exists& exists);
  // Excludes one name, whatever the patterns say.
  void leave_out(const std::string& path) { left_out_.insert(path); }
  // Patterns tell folders from files, and the calls below take any path for a file's unless it is noted here.
  void note_folder(const std::string& path);
  // For each name of the tree that the job reads. Returns `includes`. Throws if the list is unclear about it.
  bool meet(const std::string& path, bool is_folder);

  // Whether there is no list, or it picks the whole tree. Something may still be excluded.
  [[nodiscard]] bool everything() const { return picked_.empty() || picked_.contains(""); }
  [[nodiscard]] bool has_patterns() const { return !exclusions_.empty(); }
  [[nodiscard]] bool may_exclude() const { return has_patterns() || !left_out_.empty(); }
  // What is excluded is not wanted, so a tree is complete without it. What a list omits is for another job.
  [[nodiscard]] bool excludes(std::string_view path) const;
  // Whether a path is picked, or is a folder on the way to something that is, and is not excluded.
  [[nodiscard]] bool includes(std::string_view path) const;
  // Whether the list has this very path.
  [[nodiscard]] bool names(std::string_view path) const { return picked_.contains(path); }
  // Whether it is picked with all that is in it, but for what is excluded there.
  [[nodiscard]] bool takes_all_of(std::string_view path) const;
  void mark_found(const std::string& path) { unfound_.erase(path); }
  // An error for each listed path that was not found in `place`. The tree's own path is `root`.
  [[nodiscard]] std::vector<Error> unfound_errors(const Path& root, std::string_view place,
                                                  const char* hint) const;
  // Throws if a line of the list could have meant this path, which exists after all.
  void check_is_not_meant(const std::string& path) const;
  // The names that were met, and that the list omits.
  [[nodiscard]] bool has_passed_over() const { return !passed_over_.empty(); }
  [[nodiscard]] std::vector<std::string> passed_over_within(const std::string& folder) const;
  // Equal for lists that pick the same paths, and empty for everything.
  [[nodiscard]] const std::string& digest() const { return digest_; }

 private:
  [[nodiscard]] bool picks_all_of(std::string_view path) const;
  [[nodiscard]] bool picks_something_in(std::string_view folder) const;
  void check_is_named_if_others_are(std::string_view path) const;
  [[nodiscard]] Error ambiguity_error(const std::string& one, const std::string& other) const;

  std::set<std::string, std::less<>> picked_;
  std::set<std::string, std::less<>> itemised_;  // listed folders, of whose contents something is listed too
  Exclusions exclusions_;
  std::set<std::string, std::less<>> left_out_;
  std::set<std::string, std::less<>> folders_;  // only if there are patterns
  std::set<std::string> unfound_;
  std::set<std::string> passed_over_;
  // For a line that could be read in two ways: the path that was chosen, by the one that was not.
  std::map<std::string, std::string> other_meanings_;
  Path root_;
  std::string name_;
  std::string digest_;
};

}  // namespace aes_cluster
