// How a link begins, is lost, and ends.

#include "mpi/communicator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <thread>

#include "core/host.hpp"
#include "core/serialize.hpp"
#include "core/stop.hpp"
#include "core/trace.hpp"
#include "mpi/check.hpp"
#include "mpi/link_cipher.hpp"
#include "mpi/start_up.hpp"
#include "mpi/watchdog.hpp"

namespace aes_cluster {
namespace {

using Departure = RankMonitor::Departure;

unsigned share_of_cores(const Affinity& own, const std::vector<Affinity>& on_node) {
  double cores = 0;
  for (std::size_t cpu = 0; cpu < 8 * sizeof own; ++cpu) {
    const auto has_it = [&](const Affinity& set) { return CPU_ISSET_S(cpu, sizeof set, set.data()); };
    if (has_it(own)) cores += 1.0 / static_cast<double>(std::ranges::count_if(on_node, has_it));
  }
  return std::max(1U, static_cast<unsigned>(std::lround(cores)));
}

// How long a rank may take to clean up after another's death, which has been reported already.
constexpr double last_seconds = 5;
Error death_error(int rank, const std::string& host) {
  return {ExitCode::failure, fmt::format("rank {} on {} was killed, or has crashed", rank, host),
          "unless the output is there already, run the job again with --resume"};
}

}  // namespace

Communicator::Communicator(const Launch& launch) : group_(std::make_unique<MpiGroup>()), start_ns_(now_ns()) {
  if (launch.size == 1) {
    cores_ = usable_cores();
    return;
  }
  join(launch);
  watchdog_ = std::make_unique<Watchdog>(rank_ == 0);
  agree_on_link_key();
  survey_node();
  survey_hosts();
  // The ranks leave a barrier together, which ties their clocks to within the network's latency.
  check_mpi(MPI_Barrier(MPI_COMM_WORLD), "MPI_Barrier");
  const std::uint64_t now = now_ns();
  std::uint64_t age = now - start_ns_;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &age, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD), "MPI_Allreduce");
  start_ns_ = now - age;
}

Communicator::Communicator(Communicator& whole, const MpiGroup& group)
    : whole_(whole), group_(std::make_unique<MpiGroup>(group)), start_ns_(whole.start_ns_) {
  check_mpi(MPI_Comm_rank(group.handle, &rank_), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(group.handle, &size_), "MPI_Comm_size");
  survey_node();
  survey_hosts();
}

// These calls block, so only the watchdog can end a wait for a lost rank.
std::unique_ptr<Communicator> Communicator::split(int group) {
  watchdog_->arm(timeout_seconds_ + grace_seconds);
  MpiGroup part;
  check_mpi(MPI_Comm_split(group_->handle, group, rank_, &part.handle), "MPI_Comm_split");
  std::unique_ptr<Communicator> made(new Communicator(*this, part));
  watchdog_->disarm();
  return made;
}

void Communicator::join(const Launch& launch) {
  configure_mpi(launch);
  if (!may_start_mpi(launch)) throw launch_error(launch);
  int support = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &support), "MPI_Init_thread");
  catch_signals();  // Intel MPI has taken USR1, as news of a dead rank, and would fail its next call on it
  check_mpi(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  check_mpi(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  check_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &rank_), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &size_), "MPI_Comm_size");
  if (!launch.agrees_with(size_)) {
    // A process that is alone waits for no other here, and MPICH would leave a file in /dev/shm without this.
    if (size_ == 1) check_mpi(MPI_Finalize(), "MPI_Finalize");
    throw launch_error(launch);
  }
  if (support < MPI_THREAD_MULTIPLE) {
    throw Error(ExitCode::failure, "this MPI does not support MPI_THREAD_MULTIPLE",
                "build with an MPI that does, such as Open MPI or MPICH");
  }
}

void Communicator::agree_on_link_key() {
  const HpkeKeyPair own = HpkeKeyPair::generate();
  const std::vector<std::string> public_keys = gather_unsealed(own.public_key());
  if (rank_ == 0) cipher_ = std::make_unique<LinkCipher>();
  std::string invitations;
  for (const std::string& key : public_keys) invitations += cipher_->invitation_for(key);
  constexpr std::size_t each = LinkCipher::invitation_bytes;
  invitations.resize(narrow<std::size_t>(size_) * each);
  broadcast_unsealed(writable_bytes(invitations));
  if (rank_ != 0)
    cipher_ = std::make_unique<LinkCipher>(own, invitations.substr(narrow<std::size_t>(rank_) * each, each));
}

void Communicator::survey_hosts() {
  const std::vector<std::string> names = gather_to_all(host_name());
  hosts_ = narrow<int>(std::set(names.begin(), names.end()).size());
  first_rank_on_host_ =
      narrow<int>(std::ranges::find(names, names.at(narrow<std::size_t>(rank_))) - names.begin());
}

void Communicator::survey_node() {
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(group_->handle, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node),
            "MPI_Comm_split_type");
  check_mpi(MPI_Comm_rank(node, &rank_on_node_), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(node, &ranks_on_node_), "MPI_Comm_size");
  const Affinity own = own_affinity();
  std::vector<Affinity> all(narrow<std::size_t>(ranks_on_node_));
  check_mpi(MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, node),
            "MPI_Allgather");
  check_mpi(MPI_Comm_free(&node), "MPI_Comm_free");
  cores_ = share_of_cores(own, all);
}

// A part's handle is left for MPI_Finalize. Freeing it is collective, and a rank may have failed alone.
Communicator::~Communicator() = default;

void Communicator::close() {
  // No rank leaves MPI_Finalize before all have entered it. So when the launcher kills the rest for one's
  // exit code, none of them reports that as a death.
  if (!watchdog_ || !become(State::closing)) return;
  // The others may have long to wait while rank 0 clears away a large partial output.
  if (rank_ == 0) watchdog_->arm(timeout_seconds_ + grace_seconds);
  check_mpi(MPI_Finalize(), "MPI_Finalize");
  if (monitor_) monitor_->depart(Departure::finished);
  monitor_.reset();
  watchdog_.reset();
}

void Communicator::abandon() {
  if (!watchdog_) return;
  if (monitor_) monitor_->depart(word_of_failure());
  std::this_thread::sleep_for(std::chrono::seconds(rank_ == 0 ? 1 : 2));
}

bool Communicator::reports_failure() const {
  return state_ == State::silent ? rank_ == 0 : state_ != State::reported;
}

Departure Communicator::word_of_failure() const {
  return state_ == State::silent && rank_ != 0 ? Departure::gave_up : Departure::failed;
}

Error Communicator::silence_error() const {
  return {
      ExitCode::failure,
      fmt::format("no answer from another rank for {} s: a node or a link is down", timeout_seconds_.load()),
      "run the job again with --resume; on a very slow network, raise --link-timeout"};
}

// Only a sound link changes its state.
bool Communicator::become(State state) {
  State sound = State::sound;
  return whole_.state_.compare_exchange_strong(sound, state);
}

void Communicator::watch_for_deaths(std::function<void(const Error&)> report) {
  if (size_ == 1) return;
  monitor_ = std::make_unique<RankMonitor>();
  const int previous = (rank_ + size_ - 1) % size_;
  RankMonitor::Address address;
  deserialize(gather_to_all(serialize(monitor_->address())).at(narrow<std::size_t>(previous)), address);
  const Error death = death_error(previous, address.host);
  monitor_->watch(address, [this, report = std::move(report), death](Departure departure) {
    const bool speaks = departure == Departure::died || (departure == Departure::gave_up && rank_ == 0);
    if (become(speaks || departure == Departure::failed ? State::reported : State::silent) && speaks) {
      report(departure == Departure::died ? death : silence_error());
    }
    if (state_ == State::reported || state_ == State::closing) watchdog_->end_within(last_seconds);
    return word_of_failure();
  });
}

}  // namespace aes_cluster
