#include "mpi/link_cipher.hpp"

#include "core/openssl.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

constexpr std::string_view link_label = "aes_cluster link";

Error altered_error() {
  return {ExitCode::failure, "a message from another rank was altered on its way",
          "check the cluster's network, and that all nodes have the same version of aes_cluster"};
}

}  // namespace

LinkCipher::LinkCipher() { fill_random(key_.bytes()); }

LinkCipher::LinkCipher(const HpkeKeyPair& own, std::string_view invitation) {
  if (!hpke_open(own, {link_label}, invitation, key_.bytes())) throw altered_error();
}

std::string LinkCipher::invitation_for(std::string_view public_key) const {
  return hpke_seal(public_key, {link_label}, key_.bytes());
}

std::unique_ptr<Format> LinkCipher::format() const { return make_cobblestone(key_, std::string(link_label)); }

std::string LinkCipher::seal(ConstBytes plaintext) const { return seal_whole(*format(), plaintext); }

void LinkCipher::open(std::string_view sealed, Bytes plaintext) const {
  if (!open_whole(*format(), sealed, plaintext)) throw altered_error();
}

std::string LinkCipher::open(std::string_view sealed) const {
  if (sealed.size() < size_when_sealed(0)) throw altered_error();
  const std::size_t chunks_bytes = sealed.size() - cobblestone_header_bytes;
  std::string plaintext(chunks_bytes - most_chunks_in(chunks_bytes) * tag_bytes, '\0');
  open(sealed, writable_bytes(plaintext));
  return plaintext;
}

}  // namespace aes_cluster
