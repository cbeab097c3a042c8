#include "job/job.hpp"

#include <fmt/core.h>

#include "format/encrypted_tree.hpp"
#include "format/part_layout.hpp"
#include "job/checksums.hpp"
#include "job/inputs/stored_pack.hpp"
#include "job/inputs/strangers_tree.hpp"
#include "job/protection.hpp"
#include "job/runner.hpp"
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
  Job(const JobSpec& spec, InputKind kind, Team& team, Console& console)
      : spec_(spec), team_(team), console_(console), kind_(kind) {
    team_.lead([&] { lead(); });
    team_.share(kind_);
    if (!team_.leads()) make_ends();
    follow();
  }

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
    const LaneSettings& lanes = spec_.engine.lanes;
    // Where the work must wait for a GPU, one core is left for starting it.
    if (lanes.overlap)
      team_.lead([&] {
        output_->use_idle_threads((lanes.threads != 0 ? lanes.threads : team_.communicator().cores()) - 1);
      });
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
    result.key_fingerprint = fingerprint_of(key_.key);
    if (work_.rekeys) result.old_key_fingerprint = fingerprint_of(old_key_.key);
    result.recipients = envelope_.recipients;
    team_.lead([&] { result.envelope = output_->envelope_path(); });
    result.key_bits = 8 * key_.key.size();
    result.resumed_bytes = resumed_bytes;
    return result;
  }

 private:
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

  void lead() {
    make_ends();
    ProtectedPaths paths = protected_settings(spec_);
    KeyChooser keys(spec_, console_);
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
    share_key(key_, spec_.output_format());
    if (work_.rekeys) share_key(old_key_, spec_.format);
    if (!has_many_items(kind_)) share_message();
    if (kind_ == InputKind::pack) share_pack();

    const TransportNeeds needs{.one_rank = kind_ == InputKind::pipe || traits_.in_order,
                               .striping = spec_.output.striping.chosen() &&
                                           (kind_ == InputKind::file || kind_ == InputKind::tree_to_pack) &&
                                           traits_.part_units == unbounded};
    transport_ = choose_transport(
        spec_.storage.transport, needs, team_, console_, [&]() -> std::optional<std::string> {
          std::string trying = spec_.input.path;
          try {
            if (!input_->join(input)) return trying;
            trying = spec_.output.path.empty() ? spec_.input.against : spec_.output.target();
            return output_->join(output) ? std::nullopt : std::optional(trying);
          } catch (const Error&) {
            return trying;  // rank 0 could open it, so what lies here is something else
          }
        });
  }

  // The key does not go through a Serializer, whose memory is not wiped.
  void share_key(JobKey& shared, const FormatSpec& format) {
    std::size_t size = shared.key.size();
    team_.share(size);
    Key key = team_.leads() ? shared.key : Key(size);
    team_.communicator().broadcast(key.bytes());
    if (!team_.leads()) shared = {key, format.context, make_format(format, key)};
  }

  void share_message() {
    std::string header = team_.leads() ? work_.entry(0).data : "";
    SingleMessage& message = team_.leads() ? *work_.single : work_.single.emplace();
    Plan& plan = message.plan;
    team_.share(header, message.is_pipe, plan.input_start, plan.output_start, plan.input_bytes, plan.padding,
                plan.window, work_.old_headers);
    if (team_.leads()) return;
    plan.cipher = key_.format->join(header, work_.direction, work_.name).plan.cipher;
    if (!work_.rekeys) return;
    const Message old = old_key_.format->join(work_.input_header(0), Direction::decrypt, work_.name);
    plan.cipher = Cipher::resealing(old.plan.cipher, plan.cipher);
  }

  void share_pack() {
    if (team_.size() == 1) return;
    OpenPack& pack = team_.leads() ? *work_.pack : work_.pack.emplace();
    std::map<std::uint64_t, std::vector<Range>> extents;
    for (const auto& [index, each] : pack.layout.extents) extents.emplace(index, each.ranges());
    std::uint64_t size = pack.plan.input_size();
    team_.share(work_.manifest_header, size, pack.layout.members, extents, pack.first_names,
                pack.gives_owners);
    if (team_.leads()) return;
    for (auto& [index, ranges] : extents) pack.layout.extents.emplace(index, std::move(ranges));
    pack.plan = key_.format->join(work_.manifest_header, Direction::decrypt, work_.name).plan;
    set_input_size(pack.plan, size, work_.name);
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
    if (transport_ == Transport::mpiio)
      stores.through_mpi = std::bind_front(make_mpi_store, std::cref(team_.communicator()));
    // Under scatter, the links set the size of a fragment.
    Forecast forecast;
    if (team_.leads() && transport_ != Transport::scatter)
      forecast = stores.forecast(work_.is_pipe() ? "" : input_->stored_in(work_, largest),
                                 traits_.stored ? spec_.output.path : "");
    team_.share(forecast.direct_io, forecast.in_place, forecast.in_memory);
    const bool verdicts_only = spec_.operation == Operation::verify && spec_.input.against.empty();
    return {work_.name, mode, units, transport_, stores, forecast, verdicts_only};
  }

  [[nodiscard]] JobResult tally(bool counts_published) const {
    constexpr std::uint64_t block = 4 * kib;
    JobResult result;
    result.transport = transport_;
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
  Transport transport_ = Transport::posix;
};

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

JobResult run_job(JobSpec spec, Team& team, Console& console, const Gpus& gpus) {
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
    Job job(spec, kind, team, console);
    return spec.output.dry_run ? job.preview() : job.run(gpus);
  } catch (const SharedError& error) {
    if (error.system_cause() != EFBIG || !can_split(spec, kind)) throw;
    throw SharedError(error.with_hint(error.hint() + ", or write smaller parts with --split"));
  }
}

}  // namespace aes_cluster
