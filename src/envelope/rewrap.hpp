#pragma once

#include "envelope/key_spec.hpp"
#include "io/console.hpp"
#include "keys/recipients.hpp"

namespace aes_cluster {

struct Rewrapped {
  Path envelope;
  std::size_t recipients = 0;  // none for a passphrase
  std::string key_fingerprint;
};

// Replaces the input's envelope, in one step, by one for these recipients. Of the data it reads only
// the first header, to see that the key belongs to it. With no input, it takes keys.envelope on trust.
Rewrapped rewrap(const Path& input, const KeySpec& keys, const RecipientSpec& to, Console& console);

}  // namespace aes_cluster
