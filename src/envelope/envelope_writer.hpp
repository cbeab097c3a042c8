#pragma once

#include "archive/location.hpp"
#include "envelope/envelope_lock.hpp"
#include "envelope/output_spec.hpp"
#include "io/console.hpp"
#include "io/metadata.hpp"
#include "io/protected_paths.hpp"

namespace aes_cluster {

// Where an output's envelope is once it has been published. Empty if it has no recipients.
Path envelope_path_of(const OutputPlace& place);

// These two change nothing. The first throws if the envelope could not be written, and the second if it would
// replace what it must not.
void check_envelope_may_be_written(const OutputPlace& place, ProtectedPaths paths);
void check_envelope_is_vacant(const OutputPlace& place, Console& console);

// Writes the envelope of any kind of output, and keeps two promises. Data that has its name always has an
// envelope that opens it. And an older envelope is never replaced before it has been copied.
//
// For an output without recipients it writes nothing. `bytes` is the envelope, and `data` is the output's.
class EnvelopeWriter {
 public:
  // Takes the envelope's lock, unless that of the output serves.
  EnvelopeWriter(const OutputPlace& place, Console& console);

  // This needs the output's lock. It finishes what a killed job had begun if that job's data has its name,
  // and otherwise undoes it.
  void clear_up(const std::vector<Path>& leftover_partials) const;

  // For a folder, before it is closed to writing. It leaves a published tree's envelope as it is.
  void write_into(const Path& folder, std::string_view bytes, const Metadata& data, bool published) const;

  // Calls `name_data`, which renames `partial` to the output, with the envelope durable before and after. If
  // that fails, the envelope goes again, unless the caller `keeps_partial`.
  void publish_with(const Path& partial, const FirstHeader& header, std::string_view bytes,
                    const Metadata& data, bool keeps_partial, const std::function<void()>& name_data) const;
  // After that has failed: whether the envelope is on disk, and words that say where, if there is one.
  [[nodiscard]] bool is_saved(const FirstHeader& header) const;
  [[nodiscard]] std::string say_where(const FirstHeader& header) const;

  // For a stream, before its first byte.
  void write_for_stream(std::string_view bytes) const;

 private:
  [[nodiscard]] bool lies_outside() const { return spec_.recipients.given() && !outside_.empty(); }
  [[nodiscard]] bool make_room() const;
  void withdraw(const FirstHeader& header) const;
  void write(const Path& path, const Path& temporary, std::string_view bytes, const Metadata& data,
             bool replace) const;

  OutputPlace place_;
  const OutputSpec& spec_;
  Console& console_;
  Path outside_;  // its place, unless that is inside the output
  std::optional<EnvelopeLock> lock_;
};

}  // namespace aes_cluster
