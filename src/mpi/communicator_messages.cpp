// How bytes cross a link.

#include <algorithm>
#include <mutex>
#include <thread>

#include "core/stop.hpp"
#include "core/trace.hpp"
#include "mpi/check.hpp"
#include "mpi/communicator.hpp"
#include "mpi/watchdog.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t longest_step_ns = 1'000'000'000;

// Over TCP, Open MPI sends up to 64 KiB at once, and for more it first asks the receiver. The answer queues
// behind the data that flows the other way, so the link's two directions would take turns.
constexpr std::size_t piece_bytes = 60 * kib;
constexpr std::size_t most_requests = 64;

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
  if (collective) watchdog_->arm(timeout_seconds_ + grace_seconds);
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
    if (collective && step > longest_step_ns) watchdog_->arm(timeout_seconds_ + grace_seconds);
    if (collective && to_seconds(waited) > timeout_seconds_) {
      become(State::silent);
      throw silence_error();
    }
    rest(waited, bytes);
  }
  if (collective) watchdog_->disarm();
} catch (...) {
  become(State::broken);
  throw;
}

void Communicator::sum(std::span<std::uint64_t> values) {
  if (size_ == 1) return;
  complete("MPI_Iallreduce", 0, true, [&](MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, values.data(), narrow<int>(values.size()), MPI_UINT64_T, MPI_SUM,
                          MPI_COMM_WORLD, request);
  });
}

void Communicator::broadcast(Bytes bytes, int root) {
  for (std::size_t done = 0; size_ > 1 && done < bytes.size(); done += gib) {
    const std::size_t piece = std::min(gib, bytes.size() - done);
    complete("MPI_Ibcast", piece, true, [&](MPI_Request* request) {
      return MPI_Ibcast(&bytes[done], narrow<int>(piece), MPI_BYTE, root, MPI_COMM_WORLD, request);
    });
  }
}

void Communicator::broadcast(std::string& text, int root) {
  std::uint64_t length = text.size();
  broadcast(object_bytes(length), root);
  text.resize(length);
  broadcast(Bytes(reinterpret_cast<std::uint8_t*>(text.data()), length), root);
}

std::vector<std::string> Communicator::gather(std::string text) {
  if (size_ == 1) {
    std::vector<std::string> own(1);
    own[0] = std::move(text);  // it can be large, and a braced list would copy it
    return own;
  }
  const int length = narrow<int>(text.size());
  std::vector<int> lengths(rank_ == 0 ? narrow<std::size_t>(size_) : 0);
  complete("MPI_Igather", 0, true, [&](MPI_Request* request) {
    return MPI_Igather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, MPI_COMM_WORLD, request);
  });
  std::vector<int> starts;
  starts.reserve(lengths.size());
  std::size_t total = 0;
  for (const int each : lengths)
    starts.push_back(narrow<int>(std::exchange(total, total + narrow<std::size_t>(each))));
  std::string joined(total, '\0');
  complete("MPI_Igatherv", std::max(total, text.size()), true, [&](MPI_Request* request) {
    return MPI_Igatherv(text.data(), length, MPI_BYTE, joined.data(), lengths.data(), starts.data(), MPI_BYTE,
                        0, MPI_COMM_WORLD, request);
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

void Communicator::send(int to, int tag, ConstBytes bytes) {
  stream("MPI_Isend", bytes, [&](const void* piece, int size, MPI_Request* request) {
    return MPI_Isend(piece, size, MPI_BYTE, to, tag, MPI_COMM_WORLD, request);
  });
}

void Communicator::receive(int from, int tag, Bytes bytes) {
  stream("MPI_Irecv", bytes, [&](void* piece, int size, MPI_Request* request) {
    return MPI_Irecv(piece, size, MPI_BYTE, from, tag, MPI_COMM_WORLD, request);
  });
}

}  // namespace aes_cluster
