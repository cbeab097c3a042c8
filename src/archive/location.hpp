#pragma once

#include "format/format.hpp"
#include "io/file.hpp"
#include "io/publish.hpp"

namespace aes_cluster {

// What lies under a path, as far as can be told without a key.
enum class PathKind : std::uint8_t {
  nothing,
  pipe,    // "-", a named pipe or a device: it can be read only once, in order
  file,    // of any kind, since ciphertext looks like random bytes
  parts,   // a folder of parts
  tree,    // a folder that has a manifest
  folder,  // any other: plaintext, or a tree that has lost its manifest
};

// The header by which the right key is known: a file's own, its first part's, or a tree's manifest's.
struct FirstHeader {
  std::string bytes;  // it may have been cut short
  std::string name;   // of the file that holds it
  bool of_manifest = false;
  std::vector<std::string> of_files{};  // for a tree that is salvaged: a key that fits any of these will do
  Path parts{};  // for a folder of parts: a key that fits its copy of the header will do

  // Nothing if there is no such data, or if it cannot be read.
  static std::optional<FirstHeader> if_readable(const Path& data);

  [[nodiscard]] bool fits(const Key& key, const std::string& context) const;
  // Throws the error that says why a key does not fit.
  void check(const Key& key, const std::string& context) const;
};

struct Location {
  Path path;
  PathKind kind = PathKind::nothing;

  [[nodiscard]] bool is_pipe() const { return kind == PathKind::pipe; }
  [[nodiscard]] bool is_parts() const { return kind == PathKind::parts; }
  // With a manifest or without.
  [[nodiscard]] bool is_tree() const { return kind == PathKind::tree || kind == PathKind::folder; }
  [[nodiscard]] bool is_folder() const { return is_parts() || is_tree(); }

  [[nodiscard]] File open_pipe() const;

  // The rest are for encrypted data.
  // Throws if nothing is there, with a hint if its parts are.
  void check_exists() const;
  // The usual place of its envelope. A pipe has none.
  [[nodiscard]] Path envelope() const;
  // Of anything but a pipe. For a tree that is salvaged, the headers of some files count too.
  [[nodiscard]] FirstHeader first_header(bool salvages = false) const;
  // The regular files that it is stored in. A copy of the header is not among them, since parts that are
  // copied without it are whole.
  [[nodiscard]] std::vector<Path> stored_files() const;
};

// The one answer to "what is this path?".
Location identify(const Path& path);

// FILE.key.age.
Path envelope_beside(const Path& file);
// FOLDER/aes_cluster.key.age, with _ added for as long as a folder has that name.
Path envelope_inside(const Path& folder);

// The name that decrypting gives to this input by default, or nothing if it has no usual name.
std::optional<Path> decrypted_name(Path input, bool unpacks);

}  // namespace aes_cluster
