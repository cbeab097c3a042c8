#include "mpi/rank_monitor.hpp"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <optional>
#include <thread>

#include "core/host.hpp"
#include "core/stop.hpp"
#include "core/trace.hpp"
#include "io/file.hpp"

// All that crosses a line: the watched rank's stamp, and at its end one Departure.

namespace aes_cluster {
namespace {

File tcp_socket() { return {socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "the rank monitor"}; }

template <class T>
bool tell(const File& line, T value) {
  return send(line.descriptor(), &value, sizeof value, MSG_NOSIGNAL) == sizeof value;
}

template <class T>
bool hear(const File& line, T& value) {
  return TEMP_FAILURE_RETRY(recv(line.descriptor(), &value, sizeof value, MSG_WAITALL)) == sizeof value;
}

std::optional<File> tie_to(const RankMonitor::Address& address, bool on_this_host) {
  addrinfo wanted{};
  wanted.ai_family = AF_INET;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const char* const host = on_this_host ? nullptr : address.host.c_str();  // none means loopback
  if (getaddrinfo(host, std::to_string(address.port).c_str(), &wanted, &found) != 0) return std::nullopt;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);

  File line = tcp_socket();
  std::uint64_t stamp = 0;
  if (line.descriptor() < 0 || connect(line.descriptor(), found->ai_addr, found->ai_addrlen) != 0 ||
      !hear(line, stamp) || stamp != address.stamp) {
    return std::nullopt;
  }
  return line;
}

}  // namespace

// The threads are detached, since neither a name lookup nor a connection to a silent host can be called off.
struct RankMonitor::Shared {
  void offer(const File& port, std::uint64_t stamp) {
    File line(narrow<int>(TEMP_FAILURE_RETRY(accept4(port.descriptor(), nullptr, nullptr, SOCK_CLOEXEC))),
              "the rank monitor");
    // Under the lock, so that a rank which has had the stamp also gets the departure.
    const std::lock_guard lock(mutex);
    if (departed || line.descriptor() < 0 || !tell(line, stamp)) return;
    set_last_word(line.descriptor(), static_cast<std::uint8_t>(Departure::failed));
    to_next = std::move(line);
  }

  void follow(const File& line) {
    Departure departure{};
    if (!hear(line, departure)) departure = Departure::died;
    const std::lock_guard lock(mutex);
    if (listener && departure != Departure::finished) depart(listener(departure));
  }

  // Under the lock.
  void depart(Departure departure) {
    // A next rank that cannot be told has gone itself.
    if (!std::exchange(departed, true) && to_next) static_cast<void>(tell(*to_next, departure));
  }

  std::mutex mutex;
  std::optional<File> to_next;
  bool departed = false;
  Listener listener;
};

RankMonitor::RankMonitor()
    : address_{.host = host_name(), .stamp = now_ns()}, shared_(std::make_shared<Shared>()) {
  File port = tcp_socket();
  sockaddr_in bound{};
  socklen_t size = sizeof bound;
  // Listening without a bind takes any free port.
  if (port.descriptor() < 0 || listen(port.descriptor(), 1) != 0 ||
      getsockname(port.descriptor(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    return;
  }
  address_.port = ntohs(bound.sin_port);
  std::thread([shared = shared_, port = std::move(port), stamp = address_.stamp] {
    shared->offer(port, stamp);
  }).detach();
}

RankMonitor::~RankMonitor() {
  const std::lock_guard lock(shared_->mutex);
  shared_->listener = nullptr;
  shared_->departed = true;
  set_last_word(-1, 0);
  shared_->to_next.reset();
}

void RankMonitor::watch(const Address& previous, Listener listener) {
  if (previous.port == 0) return;
  shared_->listener = std::move(listener);
  std::thread([shared = shared_, previous, on_this_host = previous.host == address_.host] {
    if (const auto line = tie_to(previous, on_this_host)) shared->follow(*line);
  }).detach();
}

void RankMonitor::depart(Departure how) {
  const std::lock_guard lock(shared_->mutex);
  shared_->depart(how);
}

}  // namespace aes_cluster
