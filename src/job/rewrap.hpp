#pragma once

#include "io/console.hpp"
#include "job/spec.hpp"

namespace aes_cluster {

struct Rewrapped {
  Path envelope;
  std::size_t recipients = 0;  // none for a passphrase
  std::string key_fingerprint;
};

// Replaces the input's envelope, in one step, by one for spec.output.recipients. Of the data it reads only
// the first header, to see that the key belongs to it. With no input, it takes spec.input.envelope on trust.
Rewrapped rewrap(const JobSpec& spec, Console& console);

}  // namespace aes_cluster
