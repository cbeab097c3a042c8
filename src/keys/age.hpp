#pragma once

// An envelope is an age file whose plaintext is a key file. The program `age` does all of its cryptography.

#include <functional>

#include "keys/envelope_text.hpp"
#include "keys/recipients.hpp"

namespace aes_cluster {

using Warn = std::function<void(std::string_view)>;

constexpr std::size_t envelope_limit = 4 * mib;  // room for 2,000 post-quantum recipients

// With no recipients, age asks for a passphrase. `warn` gets its warnings.
std::string seal_envelope(const Key& key, const std::vector<std::string>& recipients, const Warn& warn);

// `name` is what errors call the envelope. Throws ErrorKind::wrong_key if nothing that is at hand opens it.
// An identity that cannot be used is only warned of, if another opens it.
EnvelopeContents open_envelope(std::string_view envelope, std::string_view name, Identities& identities,
                               const Warn& warn, KeyUse use = KeyUse::aes);

// These go by a file's first bytes, in age's binary form or in its armour.
bool is_age_file(std::string_view start);
bool needs_passphrase(std::string_view start);

// The type of each recipient, such as X25519 or ssh-ed25519. An envelope does not say who they are. It is
// empty for one in armour.
std::vector<std::string> recipient_types(std::string_view envelope);

}  // namespace aes_cluster
