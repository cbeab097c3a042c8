#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>

#include "core/range.hpp"
#include "core/secret.hpp"
#include "format/format.hpp"
#include "io/file.hpp"

namespace aes_cluster {

enum class EntryKind : std::uint8_t {
  folder,
  file,
  link,
  missing,    // it could not be encrypted
  hard_link,  // a further name of an earlier file; only a pack has these
};

constexpr std::array<std::string_view, 5> names_of(EntryKind /*kind*/) {
  return {"folder", "file", "link", "missing", "hard_link"};
}

constexpr std::uint64_t largest_file_bytes = std::uint64_t{1} << 52;

// Whether this can be the last part of an entry's path.
bool is_plain_name(std::string_view name);
bool same_time(timespec a, timespec b);

struct Entry {
  std::string path;  // within the plaintext tree; empty for its root
  EntryKind kind = EntryKind::folder;
  std::uint32_t mode = 0;
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  std::uint64_t size = 0;
  timespec modified{};
  timespec changed{};
  // A file's header, a link's target, or the root's TreeOrigin. For a missing entry, it is the digest of the
  // list of the job that failed on it, and empty if that job wanted all of it.
  std::string data;
  // The rest serve the next update of a tree. A pack and a manifest of version 1 have none of them.
  std::uint64_t inode = 0;      // of a file. Renaming a folder changes no time of the files in it
  bool is_mount_point = false;  // of a folder
  bool is_doubted = false;      // a job failed on this file and left its old copy, which may be damaged

  // Of a file whose message is compressed. The size of its plaintext is known once all of that is written.
  Coding coding = Coding::plain;
  std::uint64_t stream_bytes = 0;

  static Entry from(std::string path, EntryKind kind, const FileStatus& status);
  // Whether a file is as it was when this entry was made, by its size and times.
  [[nodiscard]] bool same_version(const Entry& other) const;
  [[nodiscard]] bool is_file() const { return kind == EntryKind::file; }

  // The entry as it lies in the encrypted tree.
  [[nodiscard]] std::string encrypted_path() const;
  [[nodiscard]] std::uint64_t encrypted_size() const;
  [[nodiscard]] bool is_compressed() const { return coding == Coding::compressed; }
  // What that file seals: the data, or the stream that it was compressed to.
  [[nodiscard]] std::uint64_t plaintext_bytes() const { return is_compressed() ? stream_bytes : size; }
};

// What a tree holds, every folder before its contents. A stopped job's progress has the same form.
//
//   "aes_cluster manifest 3\n"  complete  count  ENTRY...  previous  NOTES...
//   ENTRY: path kind mode owner group size modified.s modified.ns changed.s changed.ns
//          data count (begin end)...
//   NOTES, one for each entry: inode flags, and stream_bytes if the flags say that it is compressed
//
// One with no compressed file is written as version 2. Version 1 ends after the entries. encoding.hpp says
// how each field is written.
struct Manifest {
  bool complete = true;
  std::deque<Entry> entries;
  // Only in a job's progress: the durable chunks of each unfinished file, by the number of its entry.
  std::map<std::uint64_t, RangeSet> partial;
  std::string previous{};  // the header of the manifest that this one was made to replace, if any

  // Valid while no entry's path changes.
  [[nodiscard]] std::unordered_map<std::string_view, std::uint64_t> index_by_path() const;
};

// Tells an encrypted tree from every other, even one of the same folder. Completing the tree does not change
// it.
struct TreeOrigin {
  std::string path;          // that the plaintext tree had
  std::string first_header;  // of the first manifest that was published

  // `header` is that of the file that held `manifest`.
  static TreeOrigin of(const Manifest& manifest, std::string_view header);
  // The root's data in a later manifest. In the first, that is the path alone.
  [[nodiscard]] std::string text() const { return path + '\0' + first_header; }
};

std::string encode_manifest(const Manifest& manifest);
// In version 1, whose bytes do not depend on how a mount numbers its inodes.
std::string encode_manifest_for_pack(const Manifest& manifest);
// `name` is what errors call the file.
Manifest parse_manifest(std::string_view bytes, std::string_view name,
                        std::uint64_t most_entries = unbounded);

// Whether the entries form one tree, in which nothing lies outside the root or behind a link.
bool forms_a_tree(const Manifest& manifest);
// Throws unless they do, and are also of the kinds that an encrypted tree has.
void check_structure(const Manifest& manifest, std::string_view name);

Error damaged_manifest(std::string_view name);
Error oversized_manifest(std::string_view name);

// A manifest is stored as a cobblestone file. Its context starts with a NUL, which no --context can, and then
// has `purpose`, so it can be taken for no other file.
std::unique_ptr<Format> manifest_format(const Key& key, std::string_view purpose, std::string_view context);

}  // namespace aes_cluster
