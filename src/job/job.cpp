#include "job/job.hpp"

#include "job/protection.hpp"
#include "job/runner.hpp"
#include "keys/derive.hpp"
#include "keys/key_source.hpp"

namespace aes_cluster {
namespace {

// Sets a job up. Rank 0 checks the paths, reads the key, lists the work and claims the output. Then the other
// ranks learn of it, and look whether they see the same files.
class Job {
 public:
  Job(const JobSpec& spec, Team& team, Console& console) : spec_(spec), team_(team), console_(console) {
    team_.lead([&] { kind_ = find_input_kind(spec_); });
    team_.share(kind_);
    input_ = make_input(kind_, spec_, team_);
    output_ = make_output(kind_, {spec_, key_, work_, console_, team_.size()});
    team_.lead([&] { lead(); });
    follow();
  }

  JobResult preview() {
    JobResult result = tally(false);
    team_.lead([&] {
      if (work_.is_pipe())
        throw Error(ErrorKind::usage, work_.name, "--dry-run cannot tell the length of a pipe",
                    "name a file");
      if (!work_.single && spec_.operation == Operation::encrypt)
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
    const std::uint64_t resumed_bytes =
        run_items({spec_, key_, work_, *input_, *output_, traits_, team_, console_, workers});

    JobResult result = tally(true);
    result.backend = workers.backend();
    result.device = workers.device();
    result.gpu_failure = workers.gpu_failure();
    result.tuning = workers.tuning();
    result.fragment_bytes = workers.stores().fragment_bytes;
    result.key_fingerprint = fingerprint_of(key_.key);
    result.key_bits = 8 * key_.key.size();
    result.resumed_bytes = resumed_bytes;
    return result;
  }

 private:
  void lead() {
    ProtectedPaths paths = protected_settings(spec_);
    input_->open(paths);
    if (kind_ == InputKind::pipe || is_standard(spec_.output.path))
      check_one_rank_may_do_the_io(spec_.storage.transport, team_, "a pipe");
    output_->claim(paths);
    check_timing_log(spec_, paths);
    traits_ = output_->traits();
    if (traits_.in_order)
      check_one_rank_may_do_the_io(spec_.storage.transport, team_, "a file on this file system");

    const bool raw = spec_.format.kind == FormatKind::raw;
    const KeyRequest request{
        .key_file = spec_.key_file,
        .use = spec_.format.cipher == RawCipher::blowfish_ecb ? KeyUse::blowfish : KeyUse::aes,
        .may_be_default = !raw,
        .may_create = spec_.operation == Operation::encrypt,
        .dry_run = spec_.output.dry_run,
        .durable = spec_.output.sync};
    use_key(obtain_key(request, [&](std::string_view text) { console_.warn(text); }));
    work_ = input_->list(key_, console_);
    output_->prepare();
  }

  void use_key(const Key& key) {
    key_ = {key, spec_.format.context, nullptr};
    key_.format = naming(team_.leads() ? key_path(spec_.key_file).native() : "",
                         [&] { return make_format(spec_.format, key); });
  }

  void follow() {
    std::string input;
    std::string output;
    team_.lead([&] {
      input = input_->describe();
      output = output_->describe();
    });
    team_.share(input, output, traits_, work_.direction, work_.name);
    share_key();
    if (kind_ != InputKind::tree) share_message();

    const TransportNeeds needs{.one_rank = kind_ == InputKind::pipe || traits_.in_order,
                               .striping = spec_.output.striping.chosen() && kind_ == InputKind::file &&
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
  void share_key() {
    std::size_t size = key_.key.size();
    team_.share(size);
    Key key = team_.leads() ? key_.key : Key(size);
    team_.communicator().broadcast(key.bytes());
    if (!team_.leads()) use_key(key);
  }

  void share_message() {
    std::string header = team_.leads() ? work_.entry(0).data : "";
    SingleMessage& message = team_.leads() ? *work_.single : work_.single.emplace();
    Plan& plan = message.plan;
    team_.share(header, message.is_pipe, plan.input_start, plan.output_start, plan.input_bytes, plan.padding,
                plan.window);
    if (!team_.leads()) plan.cipher = key_.format->join(header, work_.direction, work_.name).plan.cipher;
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
    const Mode mode = work_.single                            ? work_.single->plan.cipher.mode
                      : work_.direction == Direction::encrypt ? Mode::seal
                                                              : Mode::open;
    Stores stores{spec_.storage.read_mode, spec_.storage.write_mode, spec_.output.sync,
                  units == unbounded ? 0 : units * plain_unit_bytes(mode), spec_.engine.lanes.fragment_bytes};
    if (transport_ == Transport::mpiio)
      stores.through_mpi = std::bind_front(make_mpi_store, std::cref(team_.communicator()));
    // Under scatter, the links set the size of a fragment.
    Forecast forecast;
    if (team_.leads() && transport_ != Transport::scatter)
      forecast = stores.forecast(work_.is_pipe() ? "" : input_->name_of(work_, largest),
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
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      if (work_.items[i].skipped() || (work_.items[i].published && !counts_published)) continue;
      const EntryKind kind = work_.entry(i).kind;
      result.links += kind == EntryKind::link ? 1 : 0;
      result.folders += kind == EntryKind::folder ? 1 : 0;
      if (kind != EntryKind::file) continue;
      const Plan plan = work_.layout_of(i);
      ++result.files;
      result.bytes += plan.fragment(plan.units()).plaintext_bytes();
      result.output_bytes += plan.output_size();
      result.space += divide_up(plan.output_size(), block) * block;
    }
    result.space += result.folders * block;
    return result;
  }

  const JobSpec& spec_;
  Team& team_;
  Console& console_;
  InputKind kind_ = InputKind::file;
  JobKey key_;
  WorkList work_;
  std::unique_ptr<Input> input_;
  std::unique_ptr<Output> output_;
  OutputTraits traits_;
  Transport transport_ = Transport::posix;
};

}  // namespace

JobResult run_job(const JobSpec& spec, Team& team, Console& console, const Gpus& gpus) {
  Job job(spec, team, console);
  return spec.output.dry_run ? job.preview() : job.run(gpus);
}

}  // namespace aes_cluster
