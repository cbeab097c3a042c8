#include "api/keyring.hpp"

#include "core/error.hpp"

namespace aes_cluster {

Message Keyring::begin(std::string context) {
  return remember(make_cobblestone(key_, std::move(context))->begin());
}

// Slices would give the stream of a compressed message, and not its data.
Message Keyring::join(std::string context, std::string header, Direction direction) {
  Message message =
      make_cobblestone(key_, std::move(context))->join(std::move(header), direction, "the message");
  if (message.coding == Coding::plain) return remember(std::move(message));
  throw Error(ExitCode::usage,
              "the message is compressed, so it has no slices; read it with the calls for files");
}

// A message that is opened counts too, since whoever sealed it has used its nonces.
Message Keyring::remember(Message message) {
  const std::lock_guard lock(mutex_);
  const bool is_new = sealed_headers_.insert(message.header).second;
  if (is_new || message.plan.cipher.mode == Mode::open) return message;
  throw Error(
      ExitCode::usage,
      "this key has already begun, joined or opened the message with this header; begin a new message");
}

}  // namespace aes_cluster
