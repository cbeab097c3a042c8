#pragma once

#include <map>
#include <mutex>

#include "envelope/key_record.hpp"
#include "envelope/key_spec.hpp"
#include "envelope/output_spec.hpp"
#include "io/protected_paths.hpp"
#include "keys/key_source.hpp"

namespace aes_cluster {

// All that takes the user's key files, identities, terminal or `age`. Only rank 0 has those, so the jobs of
// other nodes ask it.
class KeyHolder {
 public:
  virtual ~KeyHolder() = default;

  virtual bool has_own_key() = 0;
  virtual bool has_identities() = 0;
  virtual FoundKey own_key(bool may_create) = 0;
  // That of --new-key-file.
  virtual FoundKey new_key() = 0;
  // `name` is what errors call the envelope.
  virtual EnvelopeContents contents_of(const std::string& envelope, const std::string& name) = 0;

  // These two are for a job that has recipients. The second gives a random key, with its envelope for them.
  virtual std::vector<std::string> recipients() = 0;
  virtual KeyRecord job_key() = 0;
};

// The keys that this process can reach. Each file is read at most once, so it may be a pipe, and each
// question always has the same answer. Thread-safe.
class LocalKeys final : public KeyHolder {
 public:
  // The two specs must outlive this.
  LocalKeys(const KeySpec& spec, const OutputSpec& output, Warn warn)
      : spec_(spec), output_(output), warn_(std::move(warn)), identities_(spec.identities) {}

  bool has_own_key() override;
  bool has_identities() override { return !identities_.empty(); }
  FoundKey own_key(bool may_create) override;
  FoundKey new_key() override;
  EnvelopeContents contents_of(const std::string& envelope, const std::string& name) override;
  std::vector<std::string> recipients() override;
  KeyRecord job_key() override;

 private:
  const KeySpec& spec_;
  const OutputSpec& output_;
  Warn warn_;
  std::mutex mutex_;
  Identities identities_;
  std::optional<FoundKey> own_key_;
  std::optional<FoundKey> new_key_;
  std::map<std::string, EnvelopeContents> opened_;  // by envelope
  std::optional<std::vector<std::string>> recipients_;
  std::optional<KeyRecord> job_key_;
};

// The key files, identities, lists of recipients and envelopes, whether in use or not: nothing may write over
// them.
ProtectedPaths protected_keys(const KeySpec& spec, const RecipientSpec& recipients);

}  // namespace aes_cluster
