#include "api/checkpoint_shard.hpp"

#include "api/sealing.hpp"
#include "core/serialize.hpp"

namespace aes_cluster {
namespace {

constexpr std::string_view ticket_label = "aes_cluster checkpoint ticket";

// The first nonce, and then the key.
using MessageSecret = Secret<sizeof(Block) + 32>;

struct OpenedTicket {
  PartialOutput place;
  Message message;
};

OpenedTicket open_ticket(const HpkeKeyPair& keys, const std::string& ticket) {
  std::string terms;
  std::string sealed;
  deserialize(ticket, terms, sealed);
  MessageSecret secret(sealed.size() - hpke_overhead_bytes);
  if (!keys.own || !hpke_open(keys, {ticket_label, terms}, sealed, secret.bytes()))
    throw Error(ExitCode::failure, "this rank was given the key of another rank, or of an earlier save");

  OpenedTicket opened;
  opened.message.plan = cobblestone_layout(Direction::encrypt, 0);
  deserialize(terms, opened.place, opened.message.header);
  Cipher& cipher = opened.message.plan.cipher;
  std::ranges::copy(secret.bytes().first(sizeof(Block)), cipher.iv.begin());
  cipher.key = Key(secret.bytes().subspan(sizeof(Block)));
  return opened;
}

}  // namespace

std::string make_ticket(std::string_view public_key, const PartialOutput& place, const Message& message) {
  const Cipher& cipher = message.plan.cipher;
  MessageSecret secret(cipher.iv.size() + cipher.key.size());
  std::ranges::copy(cipher.key.bytes(), std::ranges::copy(cipher.iv, secret.bytes().begin()).out);
  const std::string terms = serialize(place, message.header);
  return serialize(terms, hpke_seal(public_key, {ticket_label, terms}, secret.bytes()));
}

void ShardWriter::write(const std::string& ticket, std::vector<Piece<ConstBytes>> pieces, CallerStream stream,
                        const ShouldStop& should_stop) {
  auto [place, message] = open_ticket(std::exchange(keys_, {}), ticket);
  if (!status_of(folder_of(place.path))) {
    throw Error(ErrorKind::not_found, place.name,
                "this rank does not find the folder that the first rank has begun",
                "save to a file system that all ranks share under one path");
  }
  set_input_size(message.plan, size_of(pieces), place.name);
  place.size = message.plan.output_size();
  MessageWriter file(place);
  const SealedOutput output = begin_file(file, place, message, should_stop);
  seal_all(std::move(pieces), stream, output);
  if (place.durable) output.writer->sync();
  output.writer->close();
}

}  // namespace aes_cluster
