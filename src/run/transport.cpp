#include "run/transport.hpp"

#include <fmt/core.h>

#include "io/mapped_store.hpp"
#include "io/sighting.hpp"

namespace aes_cluster {

Sighted Sighted::from(const std::optional<Input>& input) {
  return input ? Sighted{input->stamp, input->place} : Sighted{};
}

bool Sighted::matches(const Sighted& other) const {
  return stamp == other.stamp && may_be_one_place(place, other.place);
}

std::optional<Input> Sighted::find(const Path& path, bool bridge_gaps) const {
  try {
    Input input = Input::examine(path, bridge_gaps);
    if (matches({input.stamp, input.place})) return input;
  } catch (const Error&) {
    return std::nullopt;  // rank 0 could examine it, so whatever is here is something else
  }
  return std::nullopt;
}

Transport choose_transport(const Job& job, bool pipes, bool one_file,
                           const std::function<std::optional<Path>()>& unshared) {
  Team& team = job.team;
  const Transport asked = job.options.transport;
  if (asked == Transport::scatter) return asked;
  if (team.size() == 1) return Transport::posix;
  if (pipes) return Transport::scatter;

  std::optional<Path> file;
  team.together([&] {
    if (!team.leads()) file = unshared();
    if (!file || asked == Transport::automatic) return;
    throw Error(ExitCode::failure,
                fmt::format("{}: the ranks do not all see the same file under this path", file->native()),
                "put it on a shared file system, or use --io scatter, where only rank 0 touches the files");
  });
  if (asked != Transport::automatic) return asked;
  if (team.count(file.has_value()) == 0) return one_file ? Transport::mpiio : Transport::posix;
  job.console.note("the ranks do not share these files, so rank 0 will read, scatter, gather and write");
  return Transport::scatter;
}

void check_transport_takes_pipes(const Job& job) {
  const Transport asked = job.options.transport;
  if (job.team.size() == 1 || asked == Transport::automatic || asked == Transport::scatter) return;
  throw Error(ExitCode::usage, fmt::format("--io {} cannot share a pipe among ranks", name_of(asked)),
              "use --io scatter");
}

StoreMaker posix_maker(bool durable) {
  return [durable](File file) { return std::make_unique<PosixStore>(std::move(file), durable); };
}

StoreMaker maker_for(const Job& job, Transport transport, bool durable) {
  if (transport != Transport::mpiio) return posix_maker(durable);
  return [durable, &communicator = job.team.communicator()](File file) {
    return make_mpi_store(std::move(file), durable, communicator);
  };
}

Writer writer_for(const Job& job, Transport transport, const File& folder, std::uint64_t size,
                  unsigned threads, bool reads_too) {
  const Options& options = job.options;
  // Hosts that map one network file would overwrite each other's halves of a page.
  const bool local = is_on_local_disk(folder);
  const bool safe = local || transport == Transport::scatter || job.team.size() == 1;
  const bool faster = local && size >= 256 * mib && threads >= 4;
  const bool wanted =
      options.write_mode == WriteMode::automatic ? faster : options.write_mode == WriteMode::mapped;
  if (wanted && safe && size != 0 && transport != Transport::mpiio) {
    return {O_RDWR,
            [durable = options.sync](File file) { return make_mapped_store(std::move(file), durable); }};
  }
  // On NFS, a part of a page written to a file open for reading may go out as the whole page.
  return {reads_too ? O_RDWR : O_WRONLY, maker_for(job, transport, options.sync)};
}

}  // namespace aes_cluster
