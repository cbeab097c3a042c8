#pragma once

// The plaintext of an envelope:
//
//   the key, in hex, and a newline
//   the 256 bits of the recipients' digest, a space for each 0 and a tab for each 1, and a newline
//
// An age file does not show whom it is for, and an update has to know. The digest is written in white space
// because the text must stay a key file for every program that reads those, and a key file can hold nothing
// else.

#include <vector>

#include "keys/key_file.hpp"

namespace aes_cluster {

struct EnvelopeContents {
  Key key;
  std::string recipients_digest{};  // empty if the envelope does not say, as one of version 1 does not
};

// The SHA-256, in hex, of a list such as read_recipients gives.
std::string digest_of_recipients(const std::vector<std::string>& recipients);

constexpr std::size_t envelope_text_limit = 65 + 257;
Secret<envelope_text_limit> envelope_text(const Key& key, const std::vector<std::string>& recipients);
// Any key file will do. `name` is what errors call it.
EnvelopeContents parse_envelope_text(ConstBytes text, std::string_view name, KeyUse use);

}  // namespace aes_cluster
