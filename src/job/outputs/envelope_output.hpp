#pragma once

#include "job/envelope_lock.hpp"
#include "job/outputs/output.hpp"

namespace aes_cluster {

// Writes the envelope of any kind of output, on rank 0, and keeps two promises. Data that has its name always
// has an envelope that opens it. And an older envelope is never replaced before it has been copied.
//
// For a job without recipients it writes nothing.
class EnvelopeOutput {
 public:
  // A tree or a folder of parts holds its envelope, unless the user has named another place.
  EnvelopeOutput(const OutputContext& context, bool in_folder);

  // Where it is once the output has been published. Empty if there is none.
  [[nodiscard]] Path path() const;

  // These three come before the work. The second needs the output's lock. It finishes what a killed job had
  // begun if that job's data has its name, and otherwise undoes it.
  void claim(const ProtectedPaths& paths);
  void clear_up(const std::vector<Path>& leftover_partials) const;
  void check_vacant() const;

  // For a folder, before it is closed to writing. It leaves a published tree's envelope as it is.
  void write_into(const Path& folder, const Metadata& data, bool published) const;
  // Calls `name_data`, which renames `partial` to the output, with the envelope durable before and after.
  void publish_with(const Path& partial, const FirstHeader& header, const Metadata& data,
                    const std::function<void()>& name_data) const;
  // After that has failed: whether the envelope is on disk, and words that say where, if there is one.
  [[nodiscard]] bool is_saved(const FirstHeader& header) const;
  [[nodiscard]] std::string say_where(const FirstHeader& header) const;
  // For a stream, before its first byte.
  void write_for_stream() const;

 private:
  [[nodiscard]] bool lies_outside() const { return spec_.recipients.given() && !outside_.empty(); }
  [[nodiscard]] bool make_room() const;
  void withdraw(const FirstHeader& header) const;
  void write(const Path& path, const Path& temporary, std::string_view bytes, const Metadata& data,
             bool replace) const;

  OutputContext context_;
  const OutputSpec& spec_;
  Path outside_;                      // its place, unless that is inside the output
  std::optional<EnvelopeLock> lock_;  // unless the output's lock serves
};

}  // namespace aes_cluster
