#pragma once

// How the processes of one node that want a mount find its server. That listens on a Unix socket whose name
// follows from the user and the mount point. The name is an abstract one, so it is no file, only one process
// can have it, and it goes when that process does.

#include "io/file.hpp"

namespace aes_cluster {

struct Notice {
  enum class Kind : std::uint8_t {
    request,    // a client's only one. Its text tells what it wants to be mounted
    ready,      // it is mounted
    fault,      // a read has failed, and this is why
    refusal,    // a program has been given EIO. A fault alone may be that of a read that only looked ahead
    failure,    // it is not mounted, or no longer, and this is why
    unmounted,  // someone else has done that
  };
  Kind kind = Kind::ready;
  std::string text{};
  Error::Details details{};

  static Notice of(Kind kind, const Error& error) { return {kind, error.what(), error.details()}; }
  [[nodiscard]] Error error() const { return {text, details}; }
  static auto fields(auto& self) { return std::tie(self.kind, self.text, self.details); }
};

// One end of a connection between a client and the server.
class Channel {
 public:
  explicit Channel(File socket) : socket_(std::move(socket)) {}
  static std::pair<Channel, Channel> make_pair();

  // It never waits. False if the other end has gone, or has not read for a long time.
  bool send(const Notice& notice) const;
  // Nothing once the other end has finished.
  [[nodiscard]] std::optional<Notice> receive() const;
  // This end sends no more, but can still receive.
  void finish() const;
  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }

 private:
  File socket_;
};

// Whoever holds this may alone mount at that place, or clear it.
class Listener {
 public:
  // Nothing if another process has it.
  static std::optional<Listener> take(const Path& place);
  // Nothing if that client is another user's, or has gone.
  [[nodiscard]] std::optional<Channel> accept() const;
  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }

 private:
  explicit Listener(File socket) : socket_(std::move(socket)) {}
  File socket_;
};

// Nothing if no server listens.
std::optional<Channel> connect_to_server(const Path& place);

// Waits until one of them is readable, or has ended, and returns its place in the list. It passes over -1.
std::size_t wait_for_one_of(const std::vector<int>& descriptors);

}  // namespace aes_cluster
