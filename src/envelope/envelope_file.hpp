#pragma once

// Envelopes on the disk: reading one, and the names that it has while it replaces another.

#include "archive/location.hpp"
#include "io/file.hpp"
#include "io/metadata.hpp"

namespace aes_cluster {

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

// It may be a stranger's, so it has to be a regular file of a sane size.
std::string read_envelope(const Path& path);

// Whoever may read the data may read its envelope.
inline Metadata envelope_metadata(const Metadata& data) {
  return {.mode = 0600 | (data.mode & 0044), .modified = data.modified, .group = data.group};
}

// For a key that came out of an envelope and does not fit the data.
Error mismatched_envelope_error(const Path& envelope, const FirstHeader& header);
// `envelope` is empty for a pipe, which has no usual place for one.
Error missing_envelope_error(const Path& envelope, std::string_view data);

}  // namespace aes_cluster
