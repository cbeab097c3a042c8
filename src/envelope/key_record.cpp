#include "envelope/key_record.hpp"

#include "core/openssl.hpp"
#include "engine/cpu_engine.hpp"
#include "format/manifest.hpp"
#include "keys/age.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t digest_bytes = 64;
constexpr std::size_t plaintext_bytes = job_key_bytes + 2 * digest_bytes;
constexpr std::size_t sealed_bytes = cobblestone_header_bytes + sealed_size(plaintext_bytes);

std::unique_ptr<Format> record_format(const Key& own_key) {
  return manifest_format(own_key, "job key 1", "");
}

}  // namespace

std::string seal_key_record(const KeyRecord& record, const std::vector<std::string>& recipients,
                            const Key& own_key) {
  Secret<plaintext_bytes> plaintext(plaintext_bytes);
  std::ranges::copy(digest_of_recipients(recipients) + sha256_hex(record.envelope),
                    std::ranges::copy(record.job_key.bytes(), plaintext.bytes().begin()).out);
  return seal_whole(*record_format(own_key), plaintext.bytes()) + record.envelope;
}

KeyRecord read_key_record(const Path& path, const std::vector<std::string>& recipients, const Key& own_key) {
  const File file = File::open(path, O_RDONLY);
  const std::string bytes =
      first_bytes(file, std::min(size_of(file.status()), sealed_bytes + envelope_limit));
  const std::string sealed = bytes.substr(0, sealed_bytes);
  const std::string envelope = bytes.substr(sealed.size());
  Secret<plaintext_bytes> plaintext(plaintext_bytes);
  if (!open_whole(*record_format(own_key), sealed, plaintext.bytes()) ||
      text_of(plaintext.bytes().last(digest_bytes)) != sha256_hex(envelope)) {
    throw Error(ErrorKind::wrong_key, path.native(),
                "cannot resume: the job began with another key file, or this file is damaged",
                "use the key that it began with, or run without --resume to start afresh");
  }
  if (text_of(plaintext.bytes().subspan(job_key_bytes, digest_bytes)) != digest_of_recipients(recipients)) {
    throw Error(
        ErrorKind::usage, path.native(), "cannot resume: the stopped job had other recipients",
        "repeat them, and change them with rewrap when it is done; or run without --resume to start afresh");
  }
  return {Key(plaintext.bytes().first(job_key_bytes)), envelope};
}

}  // namespace aes_cluster
