#pragma once

#include "envelope/envelope_file.hpp"
#include "envelope/key_holder.hpp"
#include "io/console.hpp"

namespace aes_cluster {

// The key that an output is sealed with. For recipients it comes with more, which only the first rank has.
struct OutputKey : JobKey {
  std::string envelope{};
  std::size_t recipients = 0;  // none for a passphrase
  // The key, sealed under the user's own, for --resume. It is empty if the job cannot be resumed.
  std::string record{};
  bool is_resumed = false;  // it is that of an unfinished job
};

// Whether a job that has recipients needs a record of its key, and whether it goes on from an earlier job's.
struct Resuming {
  bool may_stop = false;
  bool goes_on = false;
};

// Decides which keys a command uses, on its first rank.
class KeyChooser {
 public:
  // Reads the lists of recipients. Without a `holder`, it takes the keys that this process can reach. The two
  // specs must outlive this.
  KeyChooser(const KeySpec& spec, const OutputSpec& output, Console& console, KeyHolder* holder = nullptr);

  // The user's own key or the one in the envelope, whichever fits. It asks for the header only if it must.
  JobKey for_input(const Location& data, const std::function<FirstHeader()>& first_header);

  // The user's own key or, for recipients, a key for this job alone.
  OutputKey for_output(Resuming resuming);
  // The same with the --new-key-file.
  OutputKey for_rekey(Resuming resuming);
  // The key of the tree that is being updated.
  OutputKey for_update();

  // Throws if the user has no key. Otherwise `for_output` would create the default one.
  void require_own_key();

 private:
  void refuse_idle_identity();
  JobKey from_envelope(const Path& path, const FirstHeader& header);
  void check_has_the_named_recipients(const Path& path);
  [[noreturn]] void explain_missing_key(const Location& data, const Path& envelope,
                                        const FirstHeader& header);
  // In these two, `record_key` gives the key under which the record is sealed.
  std::optional<KeyRecord> stopped_jobs_key(const std::function<Key(bool may_create)>& record_key);
  OutputKey for_recipients(const FormatSpec& format, Resuming resuming,
                           const std::function<Key(bool may_create)>& record_key);

  const KeySpec& spec_;
  const OutputSpec& output_;
  Warn warn_;
  LocalKeys local_;
  KeyHolder& keys_;
  std::vector<std::string> recipients_;
};

// KeyChooser::for_input, for a caller that writes nothing. The data must be no pipe.
JobKey key_to_read(const Location& data, const KeySpec& spec, Console& console);

}  // namespace aes_cluster
