#pragma once

#include "envelope/envelope_writer.hpp"
#include "envelope/key_chooser.hpp"
#include "io/staging.hpp"
#include "message/message_writer.hpp"

namespace aes_cluster {

// Throws if an output could not be published, as far as can be told without writing anything. Whether a
// tree's own name may be taken is for the caller to say.
void check_place(const OutputPlace& place, const ProtectedPaths& paths, Console& console);

// The right to write an output on a disk. Files, parts and trees are all written under a temporary name, and
// take their own, together with their envelope, only when they are whole. Destroying the claim releases the
// lock, and removes a partial output that nothing could resume.
class Claim {
 public:
  // Makes the checks of check_place, takes the lock and finds out what the folder can do.
  Claim(const OutputPlace& place, const ProtectedPaths& paths, Console& console);

  [[nodiscard]] const OutputPlace& place() const { return place_; }
  [[nodiscard]] Staging& staging() { return staging_; }
  [[nodiscard]] const EnvelopeWriter& envelope() const { return envelope_; }
  // The modification time for what the job writes, if that is ciphertext.
  [[nodiscard]] timespec written_at() const { return written_at_; }
  // Call this if the job has published something that it is going to replace.
  void note_new_predecessors();
  [[nodiscard]] bool in_order() const { return !staging_.abilities().writes_in_place; }

  // The ID of the partial output that an earlier job's journal names, if it can be told.
  [[nodiscard]] std::string stopped_job_id() const;
  [[nodiscard]] bool has_stopped_job() const { return staging_.holds(stopped_job_id()); }
  // Clears away what earlier jobs left. The caller then creates the partial output.
  void start_afresh() { staging_.start_afresh(stopped_job_id()); }
  // The same, unless --resume could still use it.
  void clear_useless_leftovers();
  // After a fresh start, or after a stopped job has been taken over.
  [[nodiscard]] PartialOutput partial(std::uint64_t size = unbounded) const;

  // Throws if `target` would have to be replaced, and its folder cannot do that.
  void check_can_replace(const Path& target) const;
  // A job that has recipients cannot be resumed without this.
  void save_key_record(const OutputKey& key);

  struct FinishedMessage {
    Path target;
    std::string header;
    std::uint64_t size = 0;
    Metadata metadata;
    std::string_view envelope;
    bool is_only_copy = false;  // it came from a pipe or from a caller's memory, and cannot be read again
    Coding coding = Coding::plain;
  };
  // Completes a file or a folder of parts, and gives it its name.
  void publish(const MessageWriter& writer, const FinishedMessage& message);
  // Puts its sealed manifest and its envelope into a new tree. Returns the path of the manifest.
  Path complete_tree(std::string_view manifest, std::string_view envelope, const Metadata& metadata) const;

 private:
  OutputPlace place_;
  EnvelopeWriter envelope_;
  Staging staging_;
  timespec written_at_;
  bool has_saved_key_ = false;
};

}  // namespace aes_cluster
