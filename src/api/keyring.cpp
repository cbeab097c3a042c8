#include "api/keyring.hpp"

#include <fmt/core.h>

#include "core/error.hpp"

namespace aes_cluster {

Message Keyring::begin_sealing(std::string_view context) {
  return first_use_of(format_for(context)->begin());
}

Message Keyring::join_sealing(std::string_view context, std::string header) {
  return first_use_of(join(context, std::move(header), Direction::encrypt));
}

Message Keyring::begin_opening(std::string_view context, std::string header) {
  Message message = join(context, std::move(header), Direction::decrypt);
  const std::lock_guard lock(mutex_);
  sealed_headers_.insert(message.header);  // whoever sealed it has used its nonces
  return message;
}

// Slices would give the stream of a compressed message, and not its data.
Message Keyring::join(std::string_view context, std::string header, Direction direction) const {
  Message message = format_for(context)->join(std::move(header), direction, "the message");
  if (message.coding == Coding::plain) return message;
  throw Error(ExitCode::usage,
              "the message is compressed, so it has no slices; read it with the calls for files");
}

std::unique_ptr<Format> Keyring::format_for(std::string_view context) const {
  if (context.size() > longest_context)
    throw Error(ExitCode::usage, fmt::format("the context is longer than {} bytes", longest_context));
  return make_cobblestone(key_, std::string(context));
}

Message Keyring::first_use_of(Message message) {
  const std::lock_guard lock(mutex_);
  if (sealed_headers_.insert(message.header).second) return message;
  throw Error(
      ExitCode::usage,
      "this key has already begun, joined or opened the message with this header; begin a new message");
}

}  // namespace aes_cluster
