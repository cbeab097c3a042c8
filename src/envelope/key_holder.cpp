#include "envelope/key_holder.hpp"

#include "core/openssl.hpp"
#include "io/publish.hpp"

namespace aes_cluster {

bool LocalKeys::has_own_key() {
  const std::optional<Path> usual = default_key_path();
  return !spec_.key_file.empty() || environment_key_path() || (usual && name_exists(*usual));
}

FoundKey LocalKeys::own_key(bool may_create) {
  const std::lock_guard lock(mutex_);
  if (own_key_) return *own_key_;
  const KeyRequest request{
      .key_file = spec_.key_file,
      .use = spec_.format.cipher == RawCipher::blowfish_ecb ? KeyUse::blowfish : KeyUse::aes,
      .may_be_default = spec_.format.kind != FormatKind::raw,
      .may_create = may_create,
      .dry_run = output_.dry_run,
      .durable = output_.sync};
  return own_key_.emplace(obtain_key(request, identities_, warn_));
}

FoundKey LocalKeys::new_key() {
  const std::lock_guard lock(mutex_);
  if (!new_key_) new_key_ = obtain_key({.key_file = spec_.new_key_file}, identities_, warn_);
  return *new_key_;
}

EnvelopeContents LocalKeys::contents_of(const std::string& envelope, const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (!opened_.contains(envelope))
    opened_.emplace(envelope, open_envelope(envelope, name, identities_, warn_));
  return opened_.at(envelope);
}

std::vector<std::string> LocalKeys::recipients() {
  const std::lock_guard lock(mutex_);
  if (!recipients_)
    recipients_ = read_recipients(output_.recipients.given() ? output_.recipients : output_.first_recipients);
  return *recipients_;
}

KeyRecord LocalKeys::job_key() {
  const std::vector<std::string> to = recipients();
  const std::lock_guard lock(mutex_);
  if (job_key_) return *job_key_;
  KeyRecord record{Key(job_key_bytes), ""};
  fill_random(record.job_key.bytes());
  // A dry run checks the recipients, but asks for no passphrase.
  if (!output_.dry_run || !to.empty()) record.envelope = seal_envelope(record.job_key, to, warn_);
  return job_key_.emplace(std::move(record));
}

ProtectedPaths protected_keys(const KeySpec& spec, const RecipientSpec& recipients) {
  ProtectedPaths paths;
  if (!spec.key_file.empty()) paths.add(spec.key_file, "the key file");
  if (const auto path = environment_key_path()) paths.add(*path, "the key in AES_CLUSTER_KEY_FILE");
  if (const auto path = default_key_path()) paths.add(*path, "the default key");
  if (!spec.new_key_file.empty()) paths.add(spec.new_key_file, "the new key file");
  if (const auto path = environment_identity_path()) paths.add(*path, "the identity in AES_CLUSTER_IDENTITY");
  for (const Path& path : spec.identities) paths.add(path, "an identity");
  for (const Path& path : recipients.files) paths.add(path, "a list of recipients");
  if (!spec.envelope.empty()) paths.add(spec.envelope, "the input's envelope");
  return paths;
}

}  // namespace aes_cluster
