#pragma once

#include "format/envelope.hpp"
#include "io/console.hpp"
#include "job/key_holder.hpp"

namespace aes_cluster {

// What a job that encrypts to recipients writes besides its data. It is on rank 0, and empty for other jobs.
struct NewEnvelope {
  std::string bytes;
  std::size_t recipients = 0;  // none for a passphrase
  // The job's key, sealed under the user's own, for --resume. It is empty if the job cannot be resumed.
  std::string key_record;
  bool resumed = false;  // the key is that of an unfinished job
};

// Decides which keys a job uses, on its first rank.
class KeyChooser {
 public:
  // Reads the lists of recipients. Without a `holder`, it takes the keys that this process can reach.
  KeyChooser(const JobSpec& spec, Console& console, KeyHolder* holder = nullptr);

  // The user's own key or the one in the envelope, whichever fits. `usual_envelope` is empty for a pipe.
  JobKey for_input(const Path& usual_envelope, const std::function<FirstHeader()>& first_header);

  // The user's own key, the --new-key-file of a rekey, or a key for this job alone. That one is new, unless
  // the job is to go on with an unfinished one.
  JobKey for_output(bool resumable, bool has_unfinished_job, NewEnvelope& envelope);

  // Throws if the user has no key. Otherwise `for_output` would create the default one.
  void require_own_key() { keys_.own_key(false); }

  // The key of the tree that is being updated.
  JobKey for_update();

 private:
  [[nodiscard]] JobKey in_format(const FoundKey& found, const FormatSpec& format, const Path& file) const;
  JobKey from_envelope(const Path& path, const FirstHeader& header);
  [[noreturn]] void explain_missing_key(const Path& envelope, const FirstHeader& header);
  Key job_key(bool resumable, bool has_unfinished_job, NewEnvelope& envelope);
  Key key_for_record(bool may_create);

  const JobSpec& spec_;
  Warn warn_;
  LocalKeys local_;
  KeyHolder& keys_;
  std::vector<std::string> recipients_;
};

}  // namespace aes_cluster
