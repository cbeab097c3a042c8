#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "core/error.hpp"
#include "mpi/launch.hpp"
#include "mpi/rank_monitor.hpp"

namespace aes_cluster {

class Watchdog;

constexpr double default_link_timeout_seconds = 120;

// This rank's connection to the others. A single process has one too, and never starts MPI.
//
// MPI's blocking calls spin, and would take the cores from the cipher; they also wait for ever on a cut
// link. So every call after the constructor starts a request and polls it, sleeping between.
class Communicator {
 public:
  explicit Communicator(const Launch& launch);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  // Ends MPI. Every rank must get here, so a rank that fails alone must not call it.
  void close();
  // Instead of that, once a failure has been reported. A launcher may kill the job when one rank exits, so
  // this waits a moment, for word to go round and for rank 0 to clean up.
  void abandon();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  // Which of the node's devices is this rank's: they are dealt in turn.
  [[nodiscard]] std::size_t device_among(std::size_t devices) const {
    return narrow<std::size_t>(rank_on_node_) % devices;
  }
  [[nodiscard]] unsigned ranks_on_node() const { return narrow<unsigned>(ranks_on_node_); }
  // The cores that this rank may use, those that it shares with other ranks divided among them.
  [[nodiscard]] unsigned cores() const { return cores_; }
  // When the first rank started, on this host's clock.
  [[nodiscard]] std::uint64_t start_ns() const { return start_ns_; }

  void set_timeout(double seconds) { timeout_seconds_ = seconds; }
  // Collective. From now on a rank's death loses the link at once, and one survivor calls `report`, from
  // another thread: the launcher may kill the rest before their main threads could speak.
  void watch_for_deaths(std::function<void(const Error&)> report);
  [[nodiscard]] bool lost() const { return state_ != State::sound && state_ != State::closing; }
  // Whether a failure that the ranks have not shared is for this one to report.
  [[nodiscard]] bool reports_failure() const;

  // Collective, from the main thread. They throw, and the link is lost, if a rank stays silent too long.
  void sum(std::span<std::uint64_t> values);
  void broadcast(Bytes bytes, int root = 0);
  void broadcast(std::string& text, int root = 0);
  std::vector<std::string> gather(std::string text);  // to rank 0; empty on the others

  // Between two ranks, from any thread; both must name the same size. A send may return while its bytes are
  // still on their way. They wait for as long as the link is not lost.
  static constexpr int last_tag = 32767;  // the most that MPI promises
  void send(int to, int tag, ConstBytes bytes);
  void receive(int from, int tag, Bytes bytes);

 private:
  enum class State {
    sound,
    closing,   // the job has its outcome
    broken,    // an MPI call failed here
    silent,    // a rank did not answer, which all see, and rank 0 reports
    reported,  // lost for a cause that has been given
  };

  // How long past the timeout a rank may take to clean up and report.
  static constexpr double grace_seconds = 10;

  void join(const Launch& launch);
  void survey_node();
  bool become(State state);
  [[nodiscard]] Error silence_error() const;
  [[nodiscard]] RankMonitor::Departure word_of_failure() const;
  template <class Start>
  void complete(const char* call, std::size_t bytes, bool collective, const Start& start);
  template <class Byte, class Start>
  void stream(const char* call, std::span<Byte> bytes, const Start& start);

  std::unique_ptr<Watchdog> watchdog_;  // while MPI runs
  int rank_ = 0;
  int size_ = 1;
  int rank_on_node_ = 0;
  int ranks_on_node_ = 1;
  unsigned cores_ = 1;
  std::uint64_t start_ns_;
  std::atomic<double> timeout_seconds_{default_link_timeout_seconds};
  std::atomic<State> state_{State::sound};
  std::unique_ptr<RankMonitor> monitor_;  // last, since its thread uses the others
};

template <class T>
Bytes object_bytes(T& object) {
  return {reinterpret_cast<std::uint8_t*>(&object), sizeof object};
}

std::string mpi_version();

}  // namespace aes_cluster
