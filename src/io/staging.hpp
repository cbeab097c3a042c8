#pragma once

#include "io/folder_abilities.hpp"
#include "io/job_lock.hpp"
#include "io/protected_paths.hpp"
#include "io/publish.hpp"
#include "io/working_place.hpp"

namespace aes_cluster {

// The lock on an output's name, and the files that stand beside it until it is whole:
//
//   OUTPUT.aes_cluster-lock         names the running job
//   OUTPUT.aes_cluster-partial-ID   the output so far, a file or a folder
//   OUTPUT.aes_cluster-journal      which of it is durable
//   OUTPUT.aes_cluster-progress     the same for each file of a tree
//   OUTPUT.aes_cluster-key          the key of a job that has recipients, sealed under the user's own
//   OUTPUT.aes_cluster-manifest     a tree's next manifest, while files move into the published tree
//   OUTPUT.aes_cluster-folders      how the folders were, while a decryption adds to a folder
//   OUTPUT.aes_cluster-finished     under --per-node, the key of a node that has finished, until all have
//   OUTPUT.aes_cluster-replaced-ID  a checkpoint that is being replaced, where two names cannot be swapped
//
// These last only a moment: `lock-x`, while a dead job's lock is taken over; `probe-a` to `probe-d`, which
// test the file system; `node-N-ID`, by which --per-node finds that two nodes share an output; and
// `journal-new` and `new-ID`, the temporary names of records and of small outputs. If OUTPUT is longer than
// 200 bytes, its SHA-256 stands for it.
//
// `progress`, `manifest` and `folders` have the format of a manifest. The first has "progress ID" in place of
// "manifest" in its context, and gives each unfinished file its ranges of finished chunks. The last has
// "folders" there, and lists the folders that the job creates as entries that failed.
//
// Every fresh start draws a new ID, so a rank that finds the partial output is sure to share rank 0's folder.
class Staging {
 public:
  // Takes the lock; see JobLock for `patient`. `output` is a working name, and `as_folder` says whether the
  // output is a folder.
  Staging(Path output, ProtectedPaths protected_paths, bool patient, bool as_folder);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  // Removes what this job began or took over, unless a journal makes it worth keeping.
  ~Staging();

  // Whether a job on this output is running, was stopped or was killed.
  static bool has_traces_of_a_job(const Path& output);
  // Whether an earlier job was stopped or killed.
  [[nodiscard]] bool found_leftovers() const { return found_leftovers_; }
  [[nodiscard]] const FolderAbilities& abilities() const { return abilities_; }
  [[nodiscard]] const LockWatcher& lock() const { return lock_.watcher(); }

  // What an earlier job recorded, if anything.
  [[nodiscard]] std::optional<std::string> read_journal() const;
  // Whether the partial output that a journal names is still there, and unpublished.
  [[nodiscard]] bool holds(const std::string& id) const;
  // Makes that partial output this job's own.
  void adopt(const std::string& id);
  // The partial outputs that earlier jobs may have left. In a folder that cannot be listed, `journal_id` is
  // the only way to find a stopped job's.
  [[nodiscard]] std::vector<Path> leftover_partials(const std::string& journal_id) const;
  // Clears away what earlier jobs left, and picks a new name for the caller to create.
  void start_afresh(const std::string& journal_id);

  // Replaces OUTPUT.aes_cluster-ROLE, durably and in one step. Once there is a journal, the partial output is
  // kept.
  void write(std::string_view role, std::string_view bytes, const Metadata& metadata = {});
  // The partial output is of no more use, and goes when this object does.
  void discard() { keeps_partial_ = false; }
  // It stays, though there may be no journal.
  void keep() { keeps_partial_ = true; }
  // Whether the key outlasts the other records, as it must while a published tree is incomplete.
  void keep_key(bool keeps) { keeps_key_ = keeps; }
  void publish_as(const Path& target, Publishing how);
  // For a folder that is to take the place of another, which is then removed.
  void publish_over_folder(const Path& target, bool durable);

  // A folder that was added to has its final permissions and time. It keeps them, also if the working files
  // lie inside it.
  void note_folder_is_finished();

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] Path partial() const { return partial_of(id_); }
  [[nodiscard]] Path partial_of(const std::string& id) const { return path_of("partial-" + id); }
  [[nodiscard]] Path path_of(std::string_view role) const { return companion_of(output_, role); }

 private:
  void remove(const Path& path) const;
  void remove_records() const;

  Path output_;
  ProtectedPaths protected_;
  std::unique_ptr<WorkedInFolder> worked_in_;
  JobLock lock_;
  bool found_leftovers_;
  FolderAbilities abilities_;
  std::string id_;
  bool keeps_partial_ = false;
  bool keeps_key_ = false;
};

}  // namespace aes_cluster
