#pragma once

// Where the envelope of an encrypted file, a folder of parts or a tree lies, and which key belongs in it.

#include "format/format.hpp"
#include "io/file.hpp"
#include "io/metadata.hpp"

namespace aes_cluster {

// The header by which the right key is known: a file's own, its first part's, or a tree's manifest's.
struct FirstHeader {
  std::string bytes;  // it may have been cut short
  std::string name;   // of the file that holds it
  bool of_manifest = false;
  std::vector<std::string> of_files{};  // for a tree that is salvaged: a key that fits any of these will do

  static FirstHeader of(const Path& data);
  // Nothing if there is no such data, or if it cannot be read.
  static std::optional<FirstHeader> if_readable(const Path& data);

  [[nodiscard]] bool fits(const Key& key, const std::string& context) const;
  // Throws the error that says why a key does not fit.
  void check(const Key& key, const std::string& context) const;
};

// FILE.key.age.
Path envelope_beside(const Path& file);
// FOLDER/aes_cluster.key.age, with _ added for as long as a folder has that name.
Path envelope_inside(const Path& folder);
// Whichever of the two suits data that exists.
Path envelope_of(const Path& data);

// A file and its envelope cannot get their names in one step. So a new envelope is first written under this
// spare name, which holds a digest of its data's header. Then the data gets its name, and then the envelope.
// Whenever a job is killed, the data's envelope is the spare one if that exists, and otherwise the usual one.
Path spare_envelope(const Path& envelope, const FirstHeader& header);
// The spare name or the usual one. Nothing if neither exists.
std::optional<Path> find_envelope(const Path& envelope, const FirstHeader& header);
// Whether a spare of this envelope exists, for any data.
bool has_spare_envelope(const Path& envelope);
// Gives a spare envelope its usual name. The caller holds the envelope's lock.
void settle_envelope(const Path& envelope, const FirstHeader& header);
// Writes a durable copy, ENVELOPE.aes_cluster-old-DIGEST, and returns its path. Nothing can tell whether an
// envelope's data lives on elsewhere, so one is replaced by that of other data only after this.
Path keep_old_envelope(const Path& envelope, std::string_view bytes);

// Whether anything has this name. A name that is too long to exist does not.
bool name_exists(const Path& path);

// It may be a stranger's, so it has to be a regular file of a sane size.
std::string read_envelope(const Path& path);

// Whoever may read the data may read its envelope.
inline Metadata envelope_metadata(const Metadata& data) {
  return {.mode = 0600 | (data.mode & 0044), .group = data.group};
}

// For a key that came out of an envelope and does not fit the data.
Error mismatched_envelope_error(const Path& envelope, const FirstHeader& header);
// `envelope` is empty for a pipe, which has no usual place for one.
Error missing_envelope_error(const Path& envelope, std::string_view data);

}  // namespace aes_cluster
