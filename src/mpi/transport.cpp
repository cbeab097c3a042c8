#include "mpi/transport.hpp"

#include <fmt/core.h>

#include <thread>

#include "io/file_system.hpp"

namespace aes_cluster {
namespace {

// A client of a shared file system may remember for a second or so what a name led to, though another host
// has since replaced that folder or file.
std::optional<std::string> join_patiently(const Team& team,
                                          const std::function<std::optional<std::string>()>& join) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 3s;
  std::optional<std::string> unshared = join();
  while (unshared && may_be_shared(*unshared) && !team.stopping() &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(100ms);
    unshared = join();
  }
  return unshared;
}

}  // namespace

void check_one_rank_may_do_the_io(Transport asked, const Team& team, std::string_view what) {
  if (team.size() == 1 || asked == Transport::automatic || asked == Transport::scatter) return;
  throw Error(
      ExitCode::usage, fmt::format("--io {} cannot share {} among ranks", name_of(asked), what),
      "drop --io, and rank 0 does the job alone; or use --io scatter, which sends the data to the others");
}

TransportChoice choose_transport(Transport asked, TransportNeeds needs, Team& team,
                                 const std::function<std::optional<std::string>()>& join) {
  if (asked == Transport::scatter) return {asked, team.size(), true};
  if (team.size() == 1 || needs.one_rank) return {Transport::posix, 1, team.leads()};
  std::optional<std::string> unshared;
  team.together([&] {
    if (!team.leads()) unshared = join_patiently(team, join);
    if (!unshared || asked == Transport::automatic) return;
    throw Error(ErrorKind::failure, *unshared, "the ranks do not all see the same file under this path",
                "put it on a shared file system; or drop --io, and the ranks that see it do the job; or use "
                "--io scatter, which sends the data to the others");
  });
  if (asked != Transport::automatic) return {asked, team.size(), true};
  const int sharing = narrow<int>(team.count(!unshared));
  // Apart from its hints, MPI-IO offers independent calls nothing over POSIX, and it may lock the file for
  // each.
  return {needs.striping && sharing > 1 ? Transport::mpiio : Transport::posix, sharing, !unshared};
}

}  // namespace aes_cluster
