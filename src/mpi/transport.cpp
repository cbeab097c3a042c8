#include "mpi/transport.hpp"

#include <fmt/core.h>

#include <thread>

#include "io/file_system.hpp"
#include "mpi/scatter.hpp"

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
  throw Error(ExitCode::usage, fmt::format("--io {} cannot share {} among ranks", name_of(asked), what),
              "use --io scatter");
}

Transport choose_transport(Transport asked, TransportNeeds needs, Team& team, Console& console,
                           const std::function<std::optional<std::string>()>& join) {
  if (asked == Transport::scatter) return asked;
  if (team.size() == 1) return Transport::posix;
  if (needs.one_rank) return Transport::scatter;
  std::optional<std::string> unshared;
  team.together([&] {
    if (!team.leads()) unshared = join_patiently(team, join);
    if (!unshared || asked == Transport::automatic) return;
    throw Error(ErrorKind::failure, *unshared, "the ranks do not all see the same file under this path",
                "put it on a shared file system, or use --io scatter, where only rank 0 touches the files");
  });
  if (asked != Transport::automatic) return asked;
  // Apart from its hints, MPI-IO offers independent calls nothing over POSIX, and it may lock the file for
  // each.
  if (team.count(unshared.has_value()) == 0) return needs.striping ? Transport::mpiio : Transport::posix;
  console.note("the ranks do not share these files, so rank 0 will read, scatter, gather and write");
  return Transport::scatter;
}

bool run_scattered(Team& team, Pipeline& pipeline, const Pipeline::Round& round, bool overlap) {
  if (!team.leads()) {
    ScatterServer server(team, pipeline.first_engine());
    pipeline.on_every_lane([&](unsigned /*lane*/, Bytes input, Bytes output) {
      naming(round.subject, [&] { server.serve(input, output); });
    });
    return true;
  }
  // Without overlap, the one lane scatters to every rank and then gathers from every rank.
  ScatterEngine scatter(team, pipeline.first_engine(), !overlap);
  Pipeline::Round scattered = round;
  scattered.detour = &scatter;
  scattered.batch = overlap ? 1 : narrow<unsigned>(team.size());
  bool exhausted = false;
  try {
    exhausted = pipeline.run(scattered);
  } catch (...) {
    if (!team.communicator().lost()) scatter.dismiss();
    throw;
  }
  scatter.dismiss();
  return exhausted;
}

}  // namespace aes_cluster
