#include "cli/job_log.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include "cli/provenance.hpp"
#include "core/openssl.hpp"
#include "io/file_system.hpp"
#include "io/protected_paths.hpp"
#include "io/publish.hpp"

namespace aes_cluster {
namespace {

// Under a launcher the log gets a new name by default. Only rank 0's name counts.
Path path_of_log(const Invocation& call) {
  const Arguments& arguments = call.arguments;
  if (!call.launch.by_launcher() || arguments.has("timings") || arguments.has("no-timings"))
    return arguments.path("timings");
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  if (localtime_r(&now, &local) == nullptr) throw Error(ExitCode::failure, "cannot read the local time");
  return fmt::format("aes_cluster-{:%Y%m%d-%H%M%S}-{}.h5", local, new_id().substr(0, 8));
}

std::string compressor_of(const JobSpec& spec, const JobResult& result) {
  if (!spec.compression.wanted) return "none";
  return result.backend == "cpu" ? "libzstd" : result.backend == "gpu" ? "nvcomp" : "mixed";
}

// Those of a job that has not run to its end, where the ranks could not agree on them.
JobResult with_backend(JobResult result, const Gathered& all) {
  result.backend = all.gpu.empty() ? "cpu" : all.gpu_bytes == all.cipher_bytes ? "gpu" : "mixed";
  return result;
}

std::string outcome_of(const std::optional<Error>& error) {
  return !error ? "done" : error->code() == ExitCode::stopped ? "stopped" : "failed";
}

// A job that is run again keeps its command, and so the name of its log. "t.h5" becomes "t.1.h5".
void set_aside(const Path& log, bool durable) {
  for (unsigned number = 1;; ++number) {
    const Path name = Path(log).replace_extension(fmt::format("{}{}", number, log.extension().native()));
    if (!name_exists(name)) return publish(log, name, {.durable = durable});
  }
}

}  // namespace

Attributes settings_of(const Summarised& job, const JobResult& result, const Gathered& all) {
  const JobSpec& spec = job.shown;
  const auto number = [](auto value) { return narrow<std::int64_t>(value); };
  return {{"command", name_of(spec.operation)},
          {"input", spec.input.path.native()},
          {"output", spec.output.target().native()},
          {"format", name_of(spec.keys.format.kind)},
          {"cipher", spec.keys.format.kind == FormatKind::raw ? name_of(spec.keys.format.cipher) : "aes-gcm"},
          {"key_bits", number(result.key_bits)},
          {"key_fingerprint", result.key_fingerprint},
          {"old_key_fingerprint", result.old_key_fingerprint},
          {"verify", number(spec.output.verifies ? 1 : 0)},
          {"backend", result.backend},
          {"gpu_bytes", number(all.gpu_bytes)},
          {"cpu_bytes", number(all.cipher_bytes - all.gpu_bytes)},
          {"gpu_failure", all.gpu_failure},
          {"kernel", spec.engine.kernel},
          {"io", name_of(result.transport)},
          {"working_ranks", number(result.working_ranks)},
          {"per_node", number(job.nodes != 0 ? 1 : 0)},
          {"read_mode", name_of(spec.storage.read_mode)},
          {"write_mode", name_of(spec.storage.write_mode)},
          {"fragment_size", number(result.fragment_bytes)},
          {"threads", number(result.tuning.threads)},
          {"streams", number(result.tuning.streams)},
          {"overlap", number(spec.engine.lanes.overlap ? 1 : 0)},
          {"sync", number(spec.output.sync ? 1 : 0)},
          {"split", number(spec.output.split_bytes)},
          {"pack", number(spec.input.packs || spec.input.unpacks ? 1 : 0)},
          {"compressor", compressor_of(spec, result)},
          {"compress_level", number(spec.compression.wanted ? spec.compression.level_of_cores() : 0)},
          {"compressed_bytes", number(result.compressed_bytes)},
          {"files", number(result.files)},
          {"resumed_bytes", number(result.resumed_bytes)},
          {"bound_by", std::string(phase_names.at(bounding_phase(all)))},
          {"version", AES_CLUSTER_VERSION},
          {"mpi_version", mpi_version()},
          {"openssl_version", openssl_version()},
          {"zstd_version", zstd_version()},
          {"cuda_version", cuda_version()}};
}

JobLog::JobLog(const Invocation& call, Summarised job)
    : call_(call),
      job_(job),
      path_(path_of_log(call)),
      leads_(call.team.leads()),
      ranks_(narrow<std::size_t>(call.team.size())),
      start_ns_(call.team.communicator().start_ns()) {
  if (!leads_ || path_.empty() || job_.spec.output.dry_run) return;
  provenance_ = provenance_of(call.arguments, start_ns_);
  provenance_["input_file_system"] = file_system_of(job_.spec.input.path);
  provenance_["output_file_system"] = file_system_of(job_.spec.output.path);
  last_act_.emplace([this] { write_alone(Error(ExitCode::stopped, "stopped by a signal")); });
}

JobWatcher JobLog::watcher() {
  if (path_.empty()) return {};
  return [this](const JobResult& so_far) {
    const std::lock_guard lock(mutex_);
    so_far_ = so_far;
  };
}

Gathered JobLog::gather(const JobResult& own) {
  Team& team = call_.team;
  return unpack_ranks(team.communicator().gather(pack_rank(team.trace(), start_ns_, own, !path_.empty())));
}

Path JobLog::write(const JobResult& result, const Gathered& all, const std::optional<Error>& error) {
  const std::lock_guard lock(mutex_);
  if (path_.empty() || std::exchange(is_written_, true)) return {};
  const JobSpec& spec = job_.spec;
  try {
    // A default log's name is new, but the working directory may lie in a tree, which the log would spoil.
    ProtectedPaths trees;
    if (!is_standard(spec.input.path)) trees.add(spec.input.path, "the input");
    if (!spec.input.against.empty()) trees.add(spec.input.against, "the original");
    if (spec.output.has_name()) trees.add(spec.output.target(), "the output");
    trees.check(path_);
    const std::vector<std::uint8_t> image = timing_log_image(content(result, all, error));
    if (!spec.output.force && is_log_of_unfinished_job(path_)) set_aside(path_, spec.output.sync);
    write_whole(path_, image, call_.public_mode, {.replace = spec.output.force, .durable = spec.output.sync});
    return path_;
  } catch (const Error& failure) {
    // Losing a log that the user did not ask for is only a warning.
    if (!error && call_.arguments.has("timings"))
      throw failure.with_hint("only the timing log is lost; the job itself is done");
    call_.console.warn(fmt::format("warning: no timing log: {}", failure.what()));
    return {};
  }
}

Path JobLog::write_unfinished(const JobResult& so_far, const Gathered& all, const Error& error) {
  Path path = write(with_backend(so_far, all), all, error);
  if (!path.empty()) call_.console.note("timing log: " + path.native());
  return path;
}

Path JobLog::write_together(const Error& error) {
  if (path_.empty()) return {};
  try {
    const Gathered all = gather(so_far().value_or(JobResult()));
    const std::optional<JobResult> own = so_far();
    return leads_ && own ? write_unfinished(*own, all, error) : Path();
  } catch (const std::exception&) {
    // A rank has gone meanwhile. The first failure is still the news, but the ranks no longer share it.
    write_alone(error);
    throw Error(error);
  }
}

void JobLog::write_alone(const std::exception_ptr& thrown) {
  // Another rank may be the one that knows the cause, and reports it.
  const bool lost = call_.team.communicator().lost();
  write_alone(lost ? Error(ExitCode::failure, "a rank or its link was lost") : as_error(thrown));
}

void JobLog::write_alone(const Error& error) {
  const std::optional<JobResult> own = so_far();
  if (!leads_ || !own) return;
  std::vector<std::string> ranks(ranks_);
  ranks.front() = pack_rank(call_.team.trace(), start_ns_, *own, true);
  write_unfinished(*own, unpack_ranks(ranks), error);
}

std::optional<JobResult> JobLog::so_far() const {
  const std::lock_guard lock(mutex_);
  return so_far_;
}

JobReport JobLog::content(const JobResult& result, const Gathered& all,
                          const std::optional<Error>& error) const {
  JobReport log = all.job;
  log.bytes = error ? all.produced_bytes : result.bytes - std::min(result.bytes, result.resumed_bytes);
  log.exit_code = error ? error->code() : ExitCode::done;
  log.settings = settings_of(job_, result, all);
  log.settings.insert(provenance_.begin(), provenance_.end());
  log.settings.insert({{"job_bytes", narrow<std::int64_t>(result.bytes)},
                       {"io_asked", name_of(job_.spec.storage.transport)},
                       {"outcome", outcome_of(error)},
                       {"error", error ? error->what() : ""}});
  return log;
}

}  // namespace aes_cluster
