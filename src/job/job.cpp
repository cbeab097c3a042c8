#include "job/job.hpp"

#include <fmt/core.h>

#include <future>

#include "core/stop.hpp"
#include "job/checksums.hpp"
#include "job/other_nodes.hpp"
#include "job/runner.hpp"
#include "keys/derive.hpp"
#include "message/unreadable.hpp"

namespace aes_cluster {
namespace {

// A nightly command names its recipients each time, but only the first night makes an envelope.
void keep_envelope(JobSpec& spec) {
  spec.output.first_recipients = std::exchange(spec.output.recipients, {});
  if (spec.keys.envelope.empty()) spec.keys.envelope = std::exchange(spec.output.envelope, {});
}

std::string hint_for_other_data(const JobSpec& spec, Team& team) {
  if (team.communicator().hosts() == 1) return "run a separate job, of one task, for each";
  if (spec.operation == Operation::rekey || is_standard(spec.input.path) || is_standard(spec.input.against) ||
      is_standard(spec.output.path) ||
      (spec.operation == Operation::encrypt && spec.keys.format.kind == FormatKind::raw)) {
    return "run a separate job on each node";
  }
  return "add --per-node to take what lies on each node, and put {node} in each name on shared storage, as "
         "in "
         "data.{node}.enc; if one node's copy is all that you want, run on that node alone";
}

// For a part of an archive that the storage could not read.
Error with_advice_to_salvage(const Error& error, const PreparedJob& job) {
  const JobSpec& spec = job.spec;
  const bool is_in_input = (Path(error.path()) / "").native().starts_with((spec.input.path / "").native());
  const bool can_salvage = job.input && job.input->archive() != nullptr && !spec.input.salvage &&
                           spec.keys.format.kind != FormatKind::raw;
  if (!is_unreadable(error) || !is_in_input || !can_salvage) return error;
  return error.with_hint(
      "the storage reported a fault; if it lasts, use another copy; decrypt --salvage reads on past it");
}

bool gives_only_verdicts(const PreparedJob& job) { return job.kinds.output == OutputKind::nothing; }

void tell_of_choice(const PreparedJob& job, TransportChoice choice, Team& team, Console& console) {
  if (choice.working_ranks < team.size() && !job.traits.is_sequential) {
    console.note(fmt::format("the files are shared by {} of the {} ranks, and the others are left out",
                             choice.working_ranks, team.size()));
  }
  if (job.spec.storage.transport == Transport::scatter && choice.transport != Transport::scatter)
    console.note("compressed data is not scattered, so the ranks that share the files do the job");
  const bool moves_plaintext = job.spec.operation != Operation::rekey && !gives_only_verdicts(job);
  if (choice.transport == Transport::scatter && moves_plaintext && team.communicator().hosts() > 1)
    console.warn("warning: --io scatter sends plaintext between the nodes, where nothing protects it");
}

// Collective.
Workload workload_of(PreparedJob& job, Transport transport, Team& team) {
  const JobSpec& spec = job.spec;
  const Items items = job.items();
  // In a tree, only the large files count. Its mode is that of any of them.
  Mode mode = spec.operation == Operation::encrypt ? Mode::seal
              : spec.operation == Operation::rekey ? Mode::reseal
                                                   : Mode::open;
  if (team.leads() && job.work.is_message()) mode = items.layout_of(0).cipher.mode;
  std::uint64_t units = 0;
  std::uint64_t largest = 0;
  for (const std::uint64_t i : items.large_files_where([](std::uint64_t /*index*/) { return true; })) {
    units += items.is_pipe ? unbounded : items.layout_of(i).units().size();
    if (job.work.entry(i).size > job.work.entry(largest).size) largest = i;
  }
  bool expands = team.leads() && items.expands_any();
  team.share(mode, units, expands);

  Stores stores{spec.storage.read_mode, spec.storage.write_mode, spec.output.sync,
                units == unbounded ? 0 : units * plain_unit_bytes(mode), spec.engine.lanes.fragment_bytes};
  if (transport == Transport::mpiio)
    stores.through_mpi = std::bind_front(make_mpi_store, std::cref(team.communicator()));
  // Under scatter, the links set the size of a fragment.
  Forecast forecast;
  if (team.leads() && transport != Transport::scatter)
    forecast =
        stores.forecast(job.input->stored_in(job.work, largest), job.traits.stored ? spec.output.path : "");
  team.share(forecast.direct_io, forecast.in_place, forecast.in_memory);
  return {job.work.name,          mode, units, transport, stores, forecast, gives_only_verdicts(job), expands,
          spec.compression.wanted};
}

// Each name of a file counts as a file, so that a folder has the same counts as a tree and as a pack.
void count_entry(EntryKind kind, JobResult& result) {
  result.files += kind == EntryKind::file || kind == EntryKind::hard_link ? 1 : 0;
  result.folders += kind == EntryKind::folder ? 1 : 0;
  result.links += kind == EntryKind::link ? 1 : 0;
}

// On rank 0. A dry run counts only what it would write.
void count_work(PreparedJob& job, JobResult& result) {
  constexpr std::uint64_t block = 4 * kib;
  const Items items = job.items();
  const WorkList& work = job.work;
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (work.items[i].skipped() || (work.items[i].is_published() && job.spec.output.dry_run)) continue;
    const EntryKind kind = work.entry(i).kind;
    count_entry(kind, result);
    if (kind != EntryKind::file) continue;
    const std::uint64_t output_bytes = items.output_bytes_of(i);
    result.bytes += items.bytes_of_item(i);
    if (job.spec.compression.wanted)
      result.compressed_bytes +=
          work.entry(i).is_compressed() ? work.entry(i).stream_bytes : items.bytes_of_item(i);
    result.output_bytes += output_bytes;
    result.space += divide_up(output_bytes, block) * block;
  }
  result.space += result.folders * block;
  if (const Manifest* const packed = job.input->packed_entries()) {
    result.files = 0;  // the tar is none of them
    for (const Entry& entry : packed->entries) count_entry(entry.kind, result);
  }
}

// On rank 0, at the end.
void tally(PreparedJob& job, JobResult& result) {
  for (const Error& failure : job.work.failures)
    result.failures.push_back(with_advice_to_salvage(failure, job));
  result.changes = std::move(job.changes);
  result.damage = std::move(job.damage);
  count_work(job, result);
}

void preview(PreparedJob& job, JobResult& result) {
  if (job.kinds.input == InputKind::pipe)
    throw Error(ErrorKind::usage, job.work.name, "--dry-run cannot tell the length of a pipe", "name a file");
  tally(job, result);
  if (job.kinds.output == OutputKind::tree && writes_ciphertext(job.spec.operation))
    result.space += encode_manifest(job.work.manifest).size() + result.files * cobblestone_header_bytes;
}

void tell_of_keys(const PreparedJob& job, JobResult& result) {
  const JobKeys& keys = job.keys;
  result.key_fingerprint = fingerprint_of(keys.main().key);
  if (job.spec.operation == Operation::rekey) result.old_key_fingerprint = fingerprint_of(keys.input.key);
  result.key_bits = 8 * keys.main().key.size();

  result.recipients = keys.output.recipients;
  result.key_record = keys.output.record;
}

void tell_of_lanes(const RunningJob& job, LaneReport& report) {
  report = job.spec.compression.wanted ? job.compression_lanes.report() : job.workers.report();
}

// As run_items. `so_far` is what was known before.
std::uint64_t run_watched(const RunningJob& running, PreparedJob& job, JobResult so_far,
                          const JobWatcher& watcher) {
  if (!watcher) return run_items(running, job);
  if (running.team.leads() && !running.is_pipe) {
    count_work(job, so_far);
    so_far.resumed_bytes = running.written_bytes();
    so_far.compressed_bytes = 0;
  }
  const auto tell = [&] {
    tell_of_lanes(running, so_far);
    watcher(so_far);
  };
  tell();
  try {
    const std::uint64_t resumed_bytes = run_items(running, job);
    tell();  // the checksums may yet fail
    return resumed_bytes;
  } catch (...) {
    tell();
    throw;
  }
}

void run(PreparedJob& job, Team& team, Console& console, const Gpus& gpus, const JobWatcher& watcher,
         JobResult& result) {
  if (team.size() > 1 && result.transport != Transport::scatter) share_keys_and_contents(job, team);
  Workers workers(job.spec.engine, workload_of(job, result.transport, team), team, gpus);
  CompressionLanes compression_lanes(job.spec, team, gpus);
  std::optional<Sha256> digest;
  if (job.traits.is_digested) digest.emplace();
  const RunningJob running{job.items(),
                           job.keys,
                           job.output,
                           job.traits,
                           team,
                           console,
                           workers,
                           compression_lanes,
                           digest ? &*digest : nullptr};
  if (team.leads()) tell_of_keys(job, result);
  result.resumed_bytes = run_watched(running, job, result, watcher);
  team.lead([&] { result.envelope = envelope_path_of(job.place()); });
  write_checksums(running, result.envelope);

  tell_of_lanes(running, result);
  const bool any_gpu = team.count(result.has_used_gpu) != 0;
  const bool any_cores = team.count(result.has_used_cores) != 0;
  result.backend = !any_gpu ? "cpu" : any_cores ? "mixed" : "gpu";
  team.lead([&] { tally(job, result); });
}

JobResult prepare_and_run(PreparedJob& job, Team& team, Console& console, const Gpus& gpus, KeyHolder* keys,
                          const JobWatcher& watcher) {
  // Where a GPU is sure to be used, its driver starts while rank 0 lists the work. Workers reports any
  // failure.
  std::future<GpuList> driver;
  if (job.spec.engine.backend == Backend::gpu && !job.spec.output.dry_run)
    driver = std::async([&] { return gpus.list(); });
  team.lead([&] { prepare(job, team, console, keys); });

  const TransportChoice choice = join(job, team);
  tell_of_choice(job, choice, team, console);

  JobResult result;
  result.transport = choice.transport;
  result.working_ranks = choice.working_ranks;
  const auto work = [&] {
    if (job.spec.output.dry_run) return team.lead([&] { preview(job, result); });
    // The ranks that are left out must take a signal as the others do.
    if (job.traits.stops_at_once && !choice.works) stop_at_once_on_signals();
    if (choice.works) run(job, team, console, gpus, watcher, result);
  };
  choice.working_ranks == team.size() || job.spec.output.dry_run ? work()
                                                                 : team.in_groups(choice.works ? 0 : 1, work);
  return result;
}

// A single message ends its job with one error, though it may have had several failures.
std::vector<Error> failures_behind(const Error& error, const PreparedJob& job) {
  if (job.kinds.input == InputKind::tree_to_pack && job.input) return job.input->failures();
  std::vector<Error> failures = job.work.is_message() ? job.work.failures : std::vector<Error>();
  if (!failures.empty()) failures.push_back(error);
  return failures;
}

}  // namespace

JobResult run_job(JobSpec spec, Team& team, Console& console, const Gpus& gpus, KeyHolder* keys,
                  const JobWatcher& watcher) {
  if (spec.operation != Operation::encrypt) spec.compression = {};
  for (const Path& path : {spec.input.path, spec.input.against})
    refuse_other_nodes_data(team, path, hint_for_other_data(spec, team));
  Kinds kinds;
  team.lead([&] { kinds = find_kinds(spec); });
  team.share(kinds);
  if (kinds.updates_a_tree) keep_envelope(spec);

  PreparedJob job(spec, kinds);
  try {
    return prepare_and_run(job, team, console, gpus, keys, watcher);
  } catch (const SharedError& error) {
    const bool can_split = kinds.output == OutputKind::message && writes_ciphertext(spec.operation) &&
                           spec.keys.format.kind != FormatKind::raw;
    if (error.system_cause() != EFBIG || !can_split)
      throw FailedJob(with_advice_to_salvage(error, job), failures_behind(error, job), std::move(job.damage));
    throw SharedError(error.with_hint(error.hint() + ", or write smaller parts with --split"));
  }
}

}  // namespace aes_cluster
