#include "job/job.hpp"

#include <fmt/core.h>

#include "format/encrypted_tree.hpp"
#include "format/part_layout.hpp"
#include "job/checksums.hpp"
#include "job/inputs/stored_pack.hpp"
#include "job/inputs/strangers_tree.hpp"
#include "job/other_nodes.hpp"
#include "job/protection.hpp"
#include "job/runner.hpp"
#include "job/shared_plan.hpp"
#include "keys/derive.hpp"

namespace aes_cluster {
namespace {

bool updates_a_tree(const JobSpec& spec) {
  return spec.output.updates && name_exists(manifest_path(spec.output.path));
}

// A nightly command names its recipients each time, but only the first night makes an envelope.
void keep_envelope(JobSpec& spec) {
  spec.output.first_recipients = std::exchange(spec.output.recipients, {});
  if (spec.input.envelope.empty()) spec.input.envelope = std::exchange(spec.output.envelope, {});
}

// Sets a job up. Rank 0 checks the paths, reads the key, lists the work and claims the output. Then the other
// ranks learn of it, and look whether they see the same files.
class Job {
 public:
  Job(const JobSpec& spec, InputKind kind, Team& team, Console& console, KeyHolder* keys)
      : spec_(spec), team_(team), console_(console), kind_(kind) {
    team_.lead([&] { lead(keys); });
    team_.share(kind_);
    if (!team_.leads()) make_ends();
    follow();
  }

  JobResult finish(const Gpus& gpus) {
    JobResult result;
    const auto work = [&] {
      share_plan({spec_, kind_, choice_.transport, key_, old_key_, work_}, team_);
      result = spec_.output.dry_run ? preview() : run(gpus);
    };
    if (choice_.working_ranks == team_.size()) {
      work();
    } else {
      // The ranks that are left out must take a signal as the others do.
      team_.in_groups(choice_.works ? 0 : 1, [&] { choice_.works ? work() : output_->begin_work(); });
    }
    return result;
  }

 private:
  JobResult preview() {
    JobResult result = tally(false);
    team_.lead([&] {
      if (work_.is_pipe())
        throw Error(ErrorKind::usage, work_.name, "--dry-run cannot tell the length of a pipe",
                    "name a file");
      if (!work_.single && writes_ciphertext(spec_.operation))
        result.space += encode_manifest(work_.manifest).size() + result.files * key_.format->header_bytes();
    });
    return result;
  }

  JobResult run(const Gpus& gpus) {
    Workers workers(spec_.engine, workload(), team_, gpus);
    const RunningJob job{spec_, key_, old_key_, work_, *input_, *output_, traits_, team_, console_, workers};
    const std::uint64_t resumed_bytes = run_items(job);
    write_checksums(job, kind_);

    JobResult result = tally(true);
    result.backend = workers.backend();
    result.device = workers.device();
    result.gpu_failure = workers.gpu_failure();
    result.tuning = workers.tuning();
    result.fragment_bytes = workers.stores().fragment_bytes;
    team_.lead([&] {
      result.key_fingerprint = fingerprint_of(key_.key);
      if (work_.rekeys) result.old_key_fingerprint = fingerprint_of(old_key_.key);
      result.key_bits = 8 * key_.key.size();
      result.envelope = output_->envelope_path();
      result.recipients = envelope_.recipients;
      result.key_record = envelope_.key_record;
    });
    result.resumed_bytes = resumed_bytes;
    return result;
  }

  void make_ends() {
    input_ = make_input(kind_, spec_, team_);
    OutputContext context{spec_, key_, envelope_, work_, console_};
    const Transport asked = spec_.storage.transport;
    if (spec_.output.striping.chosen() && team_.size() > 1 &&
        (asked == Transport::automatic || asked == Transport::mpiio)) {
      context.create_striped = [this](const Path& path, const std::string& name) {
        create_striped(path, name, spec_.output.striping);
      };
    }
    output_ = make_output(kind_, context);
  }

  void lead(KeyHolder* holder) {
    make_ends();
    ProtectedPaths paths = protected_settings(spec_);
    KeyChooser keys(spec_, console_, holder);
    input_->open(paths);
    const bool has_envelope = spec_.operation != Operation::encrypt && kind_ != InputKind::pipe;
    const Path input_envelope = has_envelope ? envelope_of(spec_.input.path) : "";
    if (has_envelope && name_exists(input_envelope)) paths.add(input_envelope, "the input's envelope");
    if (kind_ == InputKind::pipe || is_standard(spec_.output.path))
      check_one_rank_may_do_the_io(spec_.storage.transport, team_, "a pipe");
    output_->claim(paths);
    check_reports(spec_, paths);
    traits_ = output_->traits();
    if (traits_.in_order)
      check_one_rank_may_do_the_io(spec_.storage.transport, team_,
                                   traits_.stored ? "a file on this file system" : "a pipe");

    if (spec_.operation != Operation::encrypt)
      key_ = keys.for_input(input_envelope, [&] { return input_->first_header(); });
    if (updates_a_tree(spec_) && !spec_.output.recipients.given()) {
      key_ = keys.for_update();
    } else if (writes_ciphertext(spec_.operation)) {
      // A tree that is published with failures can be completed, even after --no-sync.
      const bool resumable = kind_ == InputKind::tree || (traits_.resumable && kind_ != InputKind::pipe);
      old_key_ = std::exchange(
          key_, keys.for_output(resumable, spec_.output.resume && output_->has_unfinished_job(), envelope_));
    }
    // The checksums of a pack's plaintext are those of its files.
    if (spec_.operation == Operation::verify && !spec_.plaintext_checksums.empty() &&
        spec_.input.against.empty() && input_is_a_pack(key_)) {
      kind_ = InputKind::pack;
      input_ = make_input(kind_, spec_, team_);
    }
    if (spec_.operation == Operation::rekey) {
      list_for_rekey();
    } else {
      work_ = input_->list(key_, console_);
    }
    output_->prepare();
  }

  [[nodiscard]] bool input_is_a_pack(const JobKey& key) const {
    return (kind_ == InputKind::file || kind_ == InputKind::parts) &&
           StoredPack(spec_.input.path).is_a_pack(key);
  }

  void list_for_rekey() {
    if (equal_secrets(key_.key.bytes(), old_key_.key.bytes()) && key_.context == old_key_.context) {
      throw Error(ErrorKind::usage, spec_.new_key_file.native(), "holds the key that the input has already",
                  "make a new one with aes_cluster keygen --output FILE");
    }
    work_ = input_->list(old_key_, console_);
    if (kind_ != InputKind::pipe && !spec_.output.recipients.given() &&
        may_be_a_strangers(spec_.input.path, old_key_) && input_is_a_pack(old_key_)) {
      console_.warn(
          fmt::format("warning: {}: under your own key, this pack is trusted with set-ID bits, ACLs and "
                      "owners when it is unpacked, "
                      "though its envelope does not say who sent it",
                      work_.name));
    }
    work_.turn_into_rekey(*key_.format);
  }

  void follow() {
    std::string input;
    std::string output;
    team_.lead([&] {
      input = input_->describe();
      output = output_->describe();
    });
    team_.share(input, output, traits_, work_.direction, work_.rekeys, work_.name);

    const TransportNeeds needs{.one_rank = kind_ == InputKind::pipe || traits_.in_order,
                               .striping = spec_.output.striping.chosen() &&
                                           (kind_ == InputKind::file || kind_ == InputKind::tree_to_pack) &&
                                           traits_.part_units == unbounded};
    choice_ = choose_transport(spec_.storage.transport, needs, team_, [&]() -> std::optional<std::string> {
      std::string trying = spec_.input.path;
      try {
        if (!input_->join(input)) return trying;
        trying = spec_.output.path.empty() ? spec_.input.against : spec_.output.target();
        return output_->join(output) ? std::nullopt : std::optional(trying);
      } catch (const Error&) {
        return trying;  // rank 0 could open it, so what lies here is something else
      }
    });
    tell_of_choice(needs.one_rank);
  }

  void tell_of_choice(bool needs_one_rank) {
    if (choice_.working_ranks < team_.size() && !needs_one_rank) {
      console_.note(fmt::format("the files are shared by {} of the {} ranks, and the others are left out",
                                choice_.working_ranks, team_.size()));
    }
    const bool moves_plaintext = spec_.operation != Operation::rekey && !verdicts_only();
    if (choice_.transport == Transport::scatter && moves_plaintext && team_.communicator().hosts() > 1)
      console_.warn("warning: --io scatter sends plaintext between the nodes, where nothing protects it");
  }

  [[nodiscard]] bool verdicts_only() const {
    return spec_.operation == Operation::verify && spec_.input.against.empty();
  }

  // Collective.
  Workload workload() {
    std::uint64_t units = 0;
    std::uint64_t largest = 0;
    for (const std::uint64_t i : work_.large_files_where([](std::uint64_t /*index*/) { return true; })) {
      units += work_.is_pipe() ? unbounded : work_.layout_of(i).units().size();
      if (work_.entry(i).size > work_.entry(largest).size) largest = i;
    }
    team_.share(units);
    const Mode mode = work_.single ? work_.single->plan.cipher.mode : work_.tree_mode();
    Stores stores{spec_.storage.read_mode, spec_.storage.write_mode, spec_.output.sync,
                  units == unbounded ? 0 : units * plain_unit_bytes(mode), spec_.engine.lanes.fragment_bytes};
    if (choice_.transport == Transport::mpiio)
      stores.through_mpi = std::bind_front(make_mpi_store, std::cref(team_.communicator()));
    // Under scatter, the links set the size of a fragment.
    Forecast forecast;
    if (team_.leads() && choice_.transport != Transport::scatter)
      forecast = stores.forecast(work_.is_pipe() ? "" : input_->stored_in(work_, largest),
                                 traits_.stored ? spec_.output.path : "");
    team_.share(forecast.direct_io, forecast.in_place, forecast.in_memory);
    return {work_.name, mode, units, choice_.transport, stores, forecast, verdicts_only()};
  }

  [[nodiscard]] JobResult tally(bool counts_published) const {
    constexpr std::uint64_t block = 4 * kib;
    JobResult result;
    result.transport = choice_.transport;
    result.working_ranks = choice_.working_ranks;
    result.failures = work_.failures;
    if (team_.leads()) result.changes = output_->changes();
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      if (work_.items[i].skipped() || (work_.items[i].published && !counts_published)) continue;
      const EntryKind kind = work_.entry(i).kind;
      result.links += kind == EntryKind::link || kind == EntryKind::hard_link ? 1 : 0;
      result.folders += kind == EntryKind::folder ? 1 : 0;
      if (kind != EntryKind::file) continue;
      const Plan plan = work_.layout_of(i);
      ++result.files;
      result.bytes += plan.fragment(plan.units()).plaintext_bytes();
      result.output_bytes += plan.output_size();
      result.space += divide_up(plan.output_size(), block) * block;
    }
    result.space += result.folders * block;
    if (kind_ == InputKind::tree_to_pack && team_.leads()) result.files = input_->plain_files(work_).size();
    return result;
  }

  const JobSpec& spec_;
  Team& team_;
  Console& console_;
  InputKind kind_;
  JobKey key_;
  JobKey old_key_;  // of a rekey's input
  NewEnvelope envelope_;
  WorkList work_;
  std::unique_ptr<Input> input_;
  std::unique_ptr<Output> output_;
  OutputTraits traits_;
  TransportChoice choice_{};
};

std::string hint_for_other_data(const JobSpec& spec, Team& team) {
  if (team.communicator().hosts() == 1) return "run a separate job, of one task, for each";
  if (spec.operation == Operation::rekey || is_standard(spec.input.path) || is_standard(spec.input.against) ||
      is_standard(spec.output.path) ||
      (spec.operation == Operation::encrypt && spec.format.kind == FormatKind::raw)) {
    return "run a separate job on each node";
  }
  return "add --per-node to take what lies on each node, and put {node} in each name on shared storage, as "
         "in "
         "data.{node}.enc; if one node's copy is all that you want, run on that node alone";
}

bool can_split(const JobSpec& spec, InputKind kind) {
  return writes_ciphertext(spec.operation) && kind != InputKind::tree &&
         spec.format.kind != FormatKind::raw && spec.output.has_name();
}

}  // namespace

std::uint64_t split_bytes_of(const Path& input) {
  const auto status = is_standard(input) ? std::nullopt : status_of(input);
  if (!status || !S_ISDIR(status->st_mode) || !holds_parts(input)) return 0;
  const auto first = status_of(input / part_name(0));
  // A lone part ends in a short chunk, for which the new part needs room too.
  const std::uint64_t spare = link_status_of(input / part_name(1)) ? 0 : sealed_chunk_bytes;
  return std::max((first ? size_of(*first) : 0) + spare, smallest_part_bytes);
}

JobResult run_job(JobSpec spec, Team& team, Console& console, const Gpus& gpus, KeyHolder* keys) {
  for (const Path& path : {spec.input.path, spec.input.against})
    refuse_other_nodes_data(team, path, hint_for_other_data(spec, team));
  InputKind kind = InputKind::file;
  bool updates = false;
  team.lead([&] {
    kind = find_input_kind(spec);
    updates = updates_a_tree(spec);
  });
  team.share(kind, updates);
  if (updates) keep_envelope(spec);
  if (!updates && spec.operation == Operation::encrypt && !spec.input.envelope.empty())
    throw SharedError({ExitCode::usage, "--envelope: has nobody to be for",
                       "add --recipient, --recipients-file or --passphrase"});
  try {
    return Job(spec, kind, team, console, keys).finish(gpus);
  } catch (const SharedError& error) {
    if (error.system_cause() != EFBIG || !can_split(spec, kind)) throw;
    throw SharedError(error.with_hint(error.hint() + ", or write smaller parts with --split"));
  }
}

}  // namespace aes_cluster
