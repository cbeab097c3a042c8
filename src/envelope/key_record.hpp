#pragma once

// A sender has no identity with which to open their own envelope. So while their job is unfinished, its key
// lies in OUTPUT.aes_cluster-key. That is a cobblestone file under their own key, followed by the envelope:
//
//   | the job's key, 32 bytes | SHA-256 of the recipients, and of the envelope, 64 hex digits each |
//
// Its context is a zero byte, "aes_cluster job key 1" and a zero byte.

#include "core/secret.hpp"
#include "io/file.hpp"

namespace aes_cluster {

constexpr std::size_t job_key_bytes = 32;

struct KeyRecord {
  Key job_key;
  std::string envelope;
};

std::string seal_key_record(const KeyRecord& record, const std::vector<std::string>& recipients,
                            const Key& own_key);

// Throws unless the record was made under this key, for these recipients.
KeyRecord read_key_record(const Path& path, const std::vector<std::string>& recipients, const Key& own_key);

}  // namespace aes_cluster
