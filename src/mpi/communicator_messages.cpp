// How bytes cross a link.

#include <algorithm>
#include <mutex>
#include <thread>

#include "core/serialize.hpp"
#include "core/stop.hpp"
#include "core/trace.hpp"
#include "mpi/check.hpp"
#include "mpi/communicator.hpp"
#include "mpi/link_cipher.hpp"
#include "mpi/watchdog.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t longest_step_ns = 1'000'000'000;

// Over TCP, Open MPI sends up to 64 KiB at once, and for more it first asks the receiver. The answer queues
// behind the data that flows the other way, so the link's two directions would take turns.
constexpr std::size_t piece_bytes = 60 * kib;
constexpr std::size_t most_requests = 64;

// A broadcast is sealed in pieces, so that a long one needs little more memory than itself.
constexpr std::size_t sealed_piece_bytes = 16 * mib;

// Data moves only while MPI is polled, so a large message is polled often; a small one can rest longer.
void rest(std::uint64_t waited_ns, std::size_t bytes) {
  const std::uint64_t longest_ns = bytes > 64 * kib ? 20'000 : 500'000;
  if (waited_ns < 100'000) return std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(waited_ns / 16, longest_ns)));
}

template <class Call>
void in_turn(const char* name, const Call& call) {
  const std::lock_guard lock(mpi_turn);
  check_mpi(call(), name);
}

}  // namespace

// `start` begins one request or several.
template <class Start>
void Communicator::complete(const char* call, std::size_t bytes, bool collective, const Start& start) try {
  if (lost()) throw Halted();
  // While a part is at work the whole keeps up its pulse, which is enough for the watchdog.
  const bool watched = collective && this == &whole_;
  if (watched) watchdog_->arm(timeout_seconds_ + grace_seconds);
  std::uint64_t waited = 0;
  std::array<MPI_Request, most_requests> requests{};
  requests.fill(MPI_REQUEST_NULL);
  in_turn(call, [&] { return start(requests.data()); });
  int done = 0;
  const auto test = [&] { return MPI_Testall(most_requests, requests.data(), &done, MPI_STATUSES_IGNORE); };
  for (std::uint64_t before = now_ns(); in_turn(call, test), done == 0;) {
    if (lost()) throw Halted();
    // Time for which the job was suspended is not another rank's silence.
    const std::uint64_t now = now_ns();
    const std::uint64_t step = now - std::exchange(before, now);
    waited += std::min(step, longest_step_ns);
    if (watched && step > longest_step_ns) watchdog_->arm(timeout_seconds_ + grace_seconds);
    if (collective && to_seconds(waited) > whole_.timeout_seconds_) {
      become(State::silent);
      whole_.watchdog_->arm(grace_seconds);
      throw whole_.silence_error();
    }
    rest(waited, bytes);
  }
  if (watched) watchdog_->disarm();
} catch (...) {
  become(State::broken);
  throw;
}

void Communicator::sum(std::span<std::uint64_t> values) {
  if (size_ == 1) return;
  complete("MPI_Iallreduce", 0, true, [&](MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, values.data(), narrow<int>(values.size()), MPI_UINT64_T, MPI_SUM,
                          group_->handle, request);
  });
}

void Communicator::broadcast_unsealed(Bytes bytes) {
  complete("MPI_Ibcast", bytes.size(), true, [&](MPI_Request* request) {
    return MPI_Ibcast(bytes.data(), narrow<int>(bytes.size()), MPI_BYTE, 0, group_->handle, request);
  });
}

void Communicator::broadcast(Bytes bytes) {
  for (std::size_t done = 0; size_ > 1 && done < bytes.size(); done += sealed_piece_bytes) {
    const Bytes piece = bytes.subspan(done, std::min(sealed_piece_bytes, bytes.size() - done));
    std::string sealed = rank_ == 0 ? whole_.cipher_->seal(piece) : "";
    sealed.resize(LinkCipher::size_when_sealed(piece.size()));
    broadcast_unsealed(writable_bytes(sealed));
    if (rank_ != 0) whole_.cipher_->open(sealed, piece);
  }
}

void Communicator::broadcast(std::string& text) {
  std::uint64_t length = text.size();
  broadcast(object_bytes(length));
  text.resize(length);
  broadcast(writable_bytes(text));
}

std::vector<std::string> Communicator::gather(std::string text) {
  std::vector<std::string> texts(1);
  if (size_ > 1) texts = gather_unsealed(rank_ == 0 ? "" : whole_.cipher_->seal(bytes_of(text)));
  for (std::size_t rank = 1; rank < texts.size(); ++rank) texts[rank] = whole_.cipher_->open(texts[rank]);
  if (rank_ == 0) texts[0] = std::move(text);
  return texts;
}

std::vector<std::string> Communicator::gather_to_all(std::string text) {
  std::string all = serialize(gather(std::move(text)));
  broadcast(all);
  return Deserializer(all).next<std::vector<std::string>>();
}

std::vector<std::string> Communicator::gather_unsealed(std::string_view text) {
  const int length = narrow<int>(text.size());
  std::vector<int> lengths(rank_ == 0 ? narrow<std::size_t>(size_) : 0);
  complete("MPI_Igather", 0, true, [&](MPI_Request* request) {
    return MPI_Igather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, group_->handle, request);
  });
  std::vector<int> starts;
  starts.reserve(lengths.size());
  std::size_t total = 0;
  for (const int each : lengths)
    starts.push_back(narrow<int>(std::exchange(total, total + narrow<std::size_t>(each))));
  std::string joined(total, '\0');
  complete("MPI_Igatherv", std::max(total, text.size()), true, [&](MPI_Request* request) {
    return MPI_Igatherv(text.data(), length, MPI_BYTE, joined.data(), lengths.data(), starts.data(), MPI_BYTE,
                        0, group_->handle, request);
  });
  std::vector<std::string> texts;
  texts.reserve(lengths.size());
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    texts.push_back(joined.substr(narrow<std::size_t>(starts[i]), narrow<std::size_t>(lengths[i])));
  }
  return texts;
}

template <class Byte, class Start>
void Communicator::stream(const char* call, std::span<Byte> bytes, const Start& start) {
  while (!bytes.empty()) {
    complete(call, bytes.size(), false, [&](MPI_Request* requests) {
      int result = MPI_SUCCESS;
      for (std::size_t i = 0; i < most_requests && !bytes.empty() && result == MPI_SUCCESS; ++i) {
        const std::size_t size = std::min(piece_bytes, bytes.size());
        result = start(bytes.data(), narrow<int>(size), &requests[i]);
        bytes = bytes.subspan(size);
      }
      return result;
    });
  }
}

void Communicator::send_unsealed(int to, int tag, ConstBytes bytes) {
  stream("MPI_Isend", bytes, [&](const void* piece, int size, MPI_Request* request) {
    return MPI_Isend(piece, size, MPI_BYTE, to, tag, group_->handle, request);
  });
}

void Communicator::receive_unsealed(int from, int tag, Bytes bytes) {
  stream("MPI_Irecv", bytes, [&](void* piece, int size, MPI_Request* request) {
    return MPI_Irecv(piece, size, MPI_BYTE, from, tag, group_->handle, request);
  });
}

void Communicator::send(int to, int tag, ConstBytes bytes) {
  send_unsealed(to, tag, bytes_of(whole_.cipher_->seal(bytes)));
}

void Communicator::receive(int from, int tag, Bytes bytes) {
  std::string sealed(LinkCipher::size_when_sealed(bytes.size()), '\0');
  receive_unsealed(from, tag, writable_bytes(sealed));
  whole_.cipher_->open(sealed, bytes);
}

void Communicator::send_text(int to, int tag, std::string_view text) {
  std::uint64_t length = text.size();
  send(to, tag, object_bytes(length));
  send(to, tag, bytes_of(text));
}

std::string Communicator::receive_text(int from, int tag) {
  std::uint64_t length = 0;
  receive(from, tag, object_bytes(length));
  std::string text(length, '\0');
  receive(from, tag, writable_bytes(text));
  return text;
}

std::optional<int> Communicator::sender_of_next(int tag) {
  if (lost()) throw Halted();
  int found = 0;
  MPI_Status status{};
  in_turn("MPI_Iprobe", [&] { return MPI_Iprobe(MPI_ANY_SOURCE, tag, group_->handle, &found, &status); });
  return found != 0 ? std::optional(status.MPI_SOURCE) : std::nullopt;
}

}  // namespace aes_cluster
