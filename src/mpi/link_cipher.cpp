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

std::string LinkCipher::seal(ConstBytes plaintext) const {
  Message message = format()->begin();
  set_input_size(message.plan, plaintext.size(), link_label);
  std::string sealed = std::move(message.header);
  sealed.resize(size_when_sealed(plaintext.size()));
  run_on_cpu(message.plan.whole(), plaintext, writable_bytes(sealed).subspan(cobblestone_header_bytes));
  return sealed;
}

void LinkCipher::open(std::string_view sealed, Bytes plaintext) const {
  const std::unique_ptr<Format> cobblestone = format();
  if (sealed.size() != size_when_sealed(plaintext.size()) || !cobblestone->recognises(sealed))
    throw altered_error();
  const std::string header(sealed.substr(0, cobblestone_header_bytes));
  Plan plan = cobblestone->join(header, Direction::decrypt, link_label).plan;
  set_input_size(plan, sealed.size(), link_label);
  if (!run_on_cpu(plan.whole(), bytes_of(sealed.substr(header.size())), plaintext).empty())
    throw altered_error();
}

std::string LinkCipher::open(std::string_view sealed) const {
  if (sealed.size() < size_when_sealed(0)) throw altered_error();
  const std::size_t chunks_bytes = sealed.size() - cobblestone_header_bytes;
  std::string plaintext(chunks_bytes - most_chunks_in(chunks_bytes) * tag_bytes, '\0');
  open(sealed, writable_bytes(plaintext));
  return plaintext;
}

}  // namespace aes_cluster
