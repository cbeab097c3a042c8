#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "core/error.hpp"
#include "mpi/launch.hpp"
#include "mpi/rank_monitor.hpp"

namespace aes_cluster {

class LinkCipher;
struct MpiGroup;
class Watchdog;

constexpr double default_link_timeout_seconds = 120;

// This rank's connection to the others. A single process has one too, and never starts MPI.
//
// MPI's blocking calls spin, and would take the cores from the cipher; they also wait for ever on a cut
// link. So every call after the constructor starts a request and polls it, sleeping between.
//
// Every message is sealed by a LinkCipher, except those of `sum` and of the calls that say "unsealed".
class Communicator {
 public:
  explicit Communicator(const Launch& launch);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  // Collective. Connects the ranks that give the same `group`, in the same order. The part shares this
  // communicator's link: its key, its timeout and its loss. Only the whole one is closed or abandoned.
  std::unique_ptr<Communicator> split(int group);

  // Ends MPI. Every rank must get here, so a rank that fails alone must not call it.
  void close();
  // Instead of that, once a failure has been reported. A launcher may kill the job when one rank exits, so
  // this waits a moment, for word to go round and for rank 0 to clean up.
  void abandon();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  // The number that the launcher gave this rank.
  [[nodiscard]] int launched_rank() const { return whole_.rank_; }
  // Hosts are told apart by their names.
  [[nodiscard]] int hosts() const { return hosts_; }
  [[nodiscard]] int first_rank_on_host() const { return first_rank_on_host_; }
  [[nodiscard]] bool leads_host() const { return rank_ == first_rank_on_host_; }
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
  [[nodiscard]] bool lost() const { return whole_.state_ != State::sound && whole_.state_ != State::closing; }
  // Loses the link, for a failure that this rank cannot share with the others.
  void give_up() { become(State::broken); }
  // Whether a failure that the ranks have not shared is for this one to report.
  [[nodiscard]] bool reports_failure() const;

  // Collective, from the main thread. They throw, and the link is lost, if a rank stays silent too long.
  void sum(std::span<std::uint64_t> values);
  void broadcast(Bytes bytes);  // from rank 0; it leaves no copy of them, so they may be a key
  void broadcast(std::string& text);
  std::vector<std::string> gather(std::string text);  // to rank 0; empty on the others

  // Between two ranks, from any thread; both must name the same size. A send may return while its bytes are
  // still on their way. They wait for as long as the link is not lost.
  static constexpr int last_tag = 32767;  // the most that MPI promises
  void send(int to, int tag, ConstBytes bytes);
  void receive(int from, int tag, Bytes bytes);
  void send_unsealed(int to, int tag, ConstBytes bytes);
  void receive_unsealed(int from, int tag, Bytes bytes);
  // The same for a size that the receiver does not know.
  void send_text(int to, int tag, std::string_view text);
  std::string receive_text(int from, int tag);
  // A rank whose message with this tag has yet to be received, if there is one. It does not wait.
  std::optional<int> sender_of_next(int tag);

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

  Communicator(Communicator& whole, const MpiGroup& group);

  void join(const Launch& launch);
  void agree_on_link_key();
  void survey_node();
  void survey_hosts();
  std::vector<std::string> gather_to_all(std::string text);
  void broadcast_unsealed(Bytes bytes);
  std::vector<std::string> gather_unsealed(std::string_view text);
  bool become(State state);
  [[nodiscard]] Error silence_error() const;
  [[nodiscard]] RankMonitor::Departure word_of_failure() const;
  template <class Start>
  void complete(const char* call, std::size_t bytes, bool collective, const Start& start);
  template <class Byte, class Start>
  void stream(const char* call, std::span<Byte> bytes, const Start& start);

  Communicator& whole_ = *this;  // it has the watchdog, the cipher, the timeout, the state and the monitor
  std::unique_ptr<MpiGroup> group_;
  std::unique_ptr<LinkCipher> cipher_;
  std::unique_ptr<Watchdog> watchdog_;  // while MPI runs
  int rank_ = 0;
  int size_ = 1;
  int hosts_ = 1;
  int first_rank_on_host_ = 0;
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
