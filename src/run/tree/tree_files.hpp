#pragma once

#include <mutex>

#include "io/folder.hpp"
#include "run/job.hpp"
#include "run/sinks.hpp"
#include "run/tree/ledger.hpp"

namespace aes_cluster {

// One rank's access to the files of a tree, and what it has to tell rank 0 of them. Thread-safe.
class TreeFiles {
 public:
  // `partial` is empty for verify.
  TreeFiles(const Job& job, const Format& format, const Manifest& manifest, const Path& partial);

  [[nodiscard]] const Entry& entry(std::uint64_t index) const { return manifest_.entries[index]; }
  [[nodiscard]] const Format& format() const { return format_; }
  [[nodiscard]] const std::optional<Folder>& output() const { return output_; }

  [[nodiscard]] File open_source(const Entry& entry) const;
  // Throws unless the file is the version that the entry describes or, if encrypted, starts with its header.
  void check_source(const File& file, const Entry& entry) const;
  // The plan of a file whose header is known.
  [[nodiscard]] Plan plan_of(const Entry& entry) const;

  [[nodiscard]] std::optional<File> open_original(const Entry& entry) const;
  [[nodiscard]] DifferenceError difference_from_original(const Entry& entry) const;
  [[nodiscard]] std::string source_name(const Entry& entry) const;

  // Gives a whole file its metadata, syncs it if sync_all will not do, and closes it.
  void finish_target(File& file, const Entry& entry) const;

  // False, with the failure noted, if `action` fails. A fault that every file would meet is thrown.
  bool attempt(std::uint64_t index, const std::function<void()>& action);
  void note_done(std::uint64_t index, const std::string& header);
  void note_chunks(std::uint64_t index, Range chunks);

  // What has been noted since the last call, for apply_notes on rank 0.
  std::string take_notes();

 private:
  const Options& options_;
  const Format& format_;
  const Manifest& manifest_;
  Folder input_;
  std::optional<Folder> output_;
  std::optional<Folder> original_;
  bool local_input_;
  bool sync_each_ = false;

  std::mutex mutex_;
  Serializer notes_;
};

// `covered` collects the chunks of large files that this job has been through.
void apply_notes(std::string_view notes, Ledger& ledger, std::map<std::uint64_t, RangeSet>& covered);

}  // namespace aes_cluster
