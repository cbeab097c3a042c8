#pragma once

#include <unordered_map>

#include "run/manifest_file.hpp"
#include "run/options.hpp"

namespace aes_cluster {

// Files up to this size are done whole, on the CPU, which finishes one sooner than a GPU can be handed it.
constexpr std::uint64_t largest_small_file = mib;

enum class Status : std::uint8_t {
  waiting,
  staged,     // whole, in the partial output; or verified
  published,  // whole, in the output that an earlier job left incomplete
  skipped,    // failed, or not selected
};

// A tree's entries, and how far each has come. Rank 0 keeps it up; the others get a copy before the work.
struct Ledger {
  Manifest manifest;
  std::vector<Status> status;
  std::map<std::string, Error> failures;      // by path
  std::map<std::uint64_t, Entry> superseded;  // published versions of files that are being encrypted again

  void add(Entry entry, Status state);
  void fail(std::uint64_t index, const Error& error);

  [[nodiscard]] bool is_file(std::uint64_t index, Status state) const {
    return status[index] == state && manifest.entries[index].kind == EntryKind::file;
  }
  // The waiting files that are large, or those that are small.
  [[nodiscard]] std::vector<std::uint64_t> waiting_files(bool large) const;
  [[nodiscard]] std::uint64_t bytes(Status state) const;
  // Valid while no entry's path changes.
  [[nodiscard]] std::unordered_map<std::string_view, std::uint64_t> index_by_path() const;
};

// An entry as it lies in the encrypted tree, and as it lies in a job's input or output.
std::string encrypted_path(const Entry& entry);
std::uint64_t encrypted_size(const Entry& entry);
std::uint64_t chunks_of(const Entry& entry);
std::string source_path(const Entry& entry, Direction direction);
std::string target_path(const Entry& entry, Direction direction);
std::uint64_t target_size(const Entry& entry, Direction direction);

// Gives a file or folder of the output its entry's permissions and time.
void restore_metadata(const File& file, const Entry& entry, Direction direction);

}  // namespace aes_cluster
