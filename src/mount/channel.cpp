#include "mount/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>

#include "core/openssl.hpp"
#include "core/serialize.hpp"

namespace aes_cluster {
namespace {

constexpr const char* socket_name = "the mount's socket";
constexpr int socket_type = SOCK_SEQPACKET | SOCK_CLOEXEC;

File new_socket() {
  File own(socket(AF_UNIX, socket_type, 0), socket_name);
  if (own.descriptor() < 0) throw file_error(socket_name, "create it");
  return own;
}

// Jobs on one node may each have mounts of their own under the same paths.
sockaddr_un address_for(const Path& place) {
  const std::string mounts = std::filesystem::read_symlink("/proc/self/ns/mnt");
  const std::string name = "aes_cluster mount " + sha256_hex(serialize(geteuid(), mounts, place.native()));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return address;
}

// An abstract name has no permissions.
bool leads_to_this_user(const File& own) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(own.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    throw file_error(socket_name, "ask who is at its other end");
  return peer.uid == geteuid();
}

}  // namespace

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, socket_type, 0, ends.data()) != 0) throw file_error(socket_name, "create it");
  return {Channel(File(ends[0], socket_name)), Channel(File(ends[1], socket_name))};
}

bool Channel::send(const Notice& notice) const {
  const std::string bytes = serialize(notice);
  return ::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

std::optional<Notice> Channel::receive() const {
  const ssize_t size = recv(descriptor(), nullptr, 0, MSG_PEEK | MSG_TRUNC);
  if (size == 0 || (size < 0 && errno == ECONNRESET)) return std::nullopt;
  std::string bytes(narrow<std::size_t>(std::max<ssize_t>(size, 0)), '\0');
  if (size < 0 || recv(descriptor(), bytes.data(), bytes.size(), 0) != size)
    throw file_error(socket_name, "read it");
  Notice notice;
  deserialize(bytes, notice);
  return notice;
}

void Channel::finish() const {
  if (shutdown(descriptor(), SHUT_WR) != 0 && errno != ENOTCONN) throw file_error(socket_name, "close it");
}

std::optional<Listener> Listener::take(const Path& place) {
  File own = new_socket();
  const sockaddr_un address = address_for(place);
  if (bind(own.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno == EADDRINUSE) return std::nullopt;
    throw file_error(socket_name, "give it its name");
  }
  if (listen(own.descriptor(), SOMAXCONN) != 0) throw file_error(socket_name, "listen on it");
  return Listener(std::move(own));
}

std::optional<Channel> Listener::accept() const {
  File client(accept4(descriptor(), nullptr, nullptr, SOCK_CLOEXEC), socket_name);
  if (client.descriptor() < 0 && errno != ECONNABORTED) throw file_error(socket_name, "accept a client");
  if (client.descriptor() < 0 || !leads_to_this_user(client)) return std::nullopt;
  return Channel(std::move(client));
}

std::optional<Channel> connect_to_server(const Path& place) {
  File own = new_socket();
  const sockaddr_un address = address_for(place);
  if (connect(own.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno == ECONNREFUSED || errno == ECONNRESET) return std::nullopt;
    throw file_error(socket_name, "connect to it");
  }
  if (!leads_to_this_user(own))
    throw Error(ErrorKind::busy, place.native(), "another user's process poses as the server of this mount",
                "choose another --at");
  return Channel(std::move(own));
}

std::size_t wait_for_one_of(const std::vector<int>& descriptors) {
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  while (poll(watched.data(), watched.size(), -1) < 0) {
    if (errno != EINTR) throw file_error(socket_name, "wait for it");
  }
  return narrow<std::size_t>(
      std::ranges::find_if(watched, [](const pollfd& each) { return each.revents != 0; }) - watched.begin());
}

}  // namespace aes_cluster
