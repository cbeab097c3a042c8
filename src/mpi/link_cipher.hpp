#pragma once

#include "format/format.hpp"
#include "keys/hpke.hpp"

namespace aes_cluster {

// Seals what the ranks of one job tell each other, under a key that lasts only for that job. Rank 0 draws the
// key, and gives it to each other rank through HPKE. Each message is then a cobblestone file of its own, with
// a fresh salt, so no rank has to count nonces. Thread-safe.
//
// This stops a listener. Nothing proves whose a public key is, so it does not stop one who rewrites traffic.
class LinkCipher {
 public:
  static constexpr std::size_t key_bytes = 32;
  static constexpr std::size_t invitation_bytes = key_bytes + hpke_overhead_bytes;

  // With a new key.
  LinkCipher();
  // With the key in an invitation to this pair.
  LinkCipher(const HpkeKeyPair& own, std::string_view invitation);

  [[nodiscard]] std::string invitation_for(std::string_view public_key) const;

  static constexpr std::size_t size_when_sealed(std::size_t size) {
    return cobblestone_header_bytes + sealed_size(size);
  }
  [[nodiscard]] std::string seal(ConstBytes plaintext) const;
  // The first throws unless the message fills `plaintext` exactly, and leaves no other copy of it.
  void open(std::string_view sealed, Bytes plaintext) const;
  [[nodiscard]] std::string open(std::string_view sealed) const;

 private:
  [[nodiscard]] std::unique_ptr<Format> format() const;

  Key key_{key_bytes};
};

}  // namespace aes_cluster
