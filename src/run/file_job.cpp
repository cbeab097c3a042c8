#include "run/file_job.hpp"

#include <fmt/core.h>

#include "core/stop.hpp"
#include "core/units.hpp"
#include "keys/derive.hpp"
#include "run/file_setup.hpp"
#include "run/preview.hpp"
#include "run/resume.hpp"
#include "run/seams.hpp"
#include "run/sinks.hpp"
#include "run/sources.hpp"
#include "run/transport.hpp"

namespace aes_cluster {
namespace {

constexpr double no_pause = 1e9;  // seconds

Crew start_crew(const Job& job, const FileSetup& setup) {
  const Options& options = job.options;
  std::unique_ptr<PartReserver> reserver;
  if (options.split_bytes != 0 && options.overlap && !setup.resumed) {
    const unsigned threads = options.threads != 0 ? options.threads : job.team.communicator().cores();
    // One core is left for starting the GPU.
    job.team.lead([&] { reserver = setup.output->start_reserving(threads - 1); });
  }
  const Plan& plan = setup.message.plan;
  return {job,
          {setup.name, plan.cipher.mode, setup.piped ? unbounded : plan.units().size(), setup.transport}};
}

class FileJob {
 public:
  FileJob(const Job& job, FileSetup& setup)
      : job_(job),
        options_(job.options),
        team_(job.team),
        setup_(setup),
        plan_(setup_.message.plan),
        crew_(start_crew(job, setup)) {}

  Outcome run() {
    team_.together([&] {
      if (setup_.input) input_ = setup_.input->open(maker_for(job_, setup_.transport, false));
    });
    if (options_.operation == Operation::verify) {
      verify();
    } else if (is_standard(options_.output)) {
      write_stream();
    } else {
      write_file();
    }
    Outcome outcome = outcome_of(crew_);
    outcome.output = options_.output.empty() ? "" : target_of(options_);
    outcome.key_fingerprint = fingerprint_of(setup_.key);
    outcome.files = 1;
    outcome.key_bits = 8 * setup_.key.size();
    outcome.bytes = plan_.fragment(plan_.units()).plaintext_bytes();
    outcome.resumed_bytes = plan_.plaintext_bytes(setup_.recorded);
    return outcome;
  }

 private:
  void verify() {
    NullSink nowhere;
    std::unique_ptr<Store> store;
    team_.together([&] {
      if (setup_.original) store = setup_.original->open(maker_for(job_, setup_.transport, false));
    });
    const auto differs = [&](std::uint64_t at) {
      return Error(ExitCode::damaged,
                   fmt::format("{}: differs from {} at byte {}", setup_.name, options_.against.native(), at),
                   "keep the original; check that these two belong together");
    };
    const std::uint64_t size = setup_.original ? setup_.original->size : 0;
    CompareSink comparing(team_.trace(), store.get(), size, differs);
    pass("verifying", all_units(), options_.against.empty() ? static_cast<Sink&>(nowhere) : comparing);
    check_inputs();
    team_.lead([&, damaged = team_.unite(damaged_)] {
      if (const auto error = list_damage(damaged)) throw Error(*error);
      if (setup_.original && size != plan_.output_size()) throw differs(plan_.output_size());
    });
  }

  void write_stream() {
    stop_at_once_on_signals();  // a write to a full pipe cannot be called off
    const File* stream = setup_.output_stream ? &*setup_.output_stream : nullptr;
    team_.lead([&] { stream->write_next(bytes_of(setup_.message.header).first(plan_.output_start)); });
    StreamSink sink(team_, stream, plan_.output_start);
    pass(name_of(options_.operation) + "ing", all_units(), sink);
    check_inputs();
    team_.lead([&, damaged = team_.unite(damaged_)] {
      const Timed timed(team_.trace(), Phase::sync);
      if (options_.sync && S_ISREG(stream->status().st_mode)) stream->sync();
      setup_.output_stream->close();
      if (const auto error = list_damage(damaged)) throw Error(*error);
    });
  }

  void write_file() {
    const auto mismatch = [&](std::uint64_t at) {
      return resume_refusal(
          options_.input,
          fmt::format("it has changed, or the partial output is damaged, at byte {} of that", at));
    };
    if (setup_.resumed) {
      job_.console.note(
          fmt::format("resuming: {} are done already", show_size(plan_.plaintext_bytes(setup_.recorded))));
      compare_with_output("checking", setup_.recorded, mismatch);
    }
    const bool guarded = setup_.resumed && options_.operation == Operation::encrypt;
    try {
      write_the_rest(guarded ? mismatch : DifferenceError());
    } catch (const Error& error) {
      // A refusal keeps the stopped job, in case the input can be put back.
      if (setup_.staging && error.code() == ExitCode::damaged && !guarded) setup_.staging->discard();
      throw;
    }
  }

  void write_the_rest(const DifferenceError& refusal) {
    std::unique_ptr<Store> store;
    team_.together([&] {
      if (setup_.output) store = open_for_writing(refusal != nullptr);
    });
    StoreSink sink(team_.trace(), store.get(), refusal);
    const RangeSet rest = setup_.recorded.missing_from(plan_.units());
    const bool resumable = options_.sync && !setup_.piped;
    const std::function<void()> save = [&] { checkpoint(store.get(), sink.written()); };
    pass(name_of(options_.operation) + "ing", rest, sink, resumable ? save : nullptr);

    team_.together([&] {
      const Timed timed(team_.trace(), Phase::sync);
      if (store && options_.sync) store->sync();
      if (store) store->close();
    });
    if (check_inputs()) {
      compare_with_output("rereading", all_units(),
                          [&](std::uint64_t) { return changed_error(setup_.name); });
    } else if (crew_.readers() > 1) {
      team_.together([&] { check_ends_of(share_of(rest)); });
    }
    team_.lead([&, damaged = team_.unite(damaged_)] { publish(damaged); });
  }

  [[nodiscard]] std::unique_ptr<Store> open_for_writing(bool reads_too) const {
    const std::uint64_t size = setup_.piped || options_.split_bytes != 0 ? 0 : plan_.output_size();
    const Writer writer = writer_for(job_, setup_.transport, File::open(folder_of(options_.output), O_PATH),
                                     size, crew_.tuning().threads, reads_too);
    return setup_.output->open(writer.flags, writer.maker);
  }

  void check_ends_of(const RangeSet& slice) const {
    std::vector<std::uint64_t> seams;
    for (const Range run : slice.ranges()) seams.insert(seams.end(), {run.begin, run.end});
    const Timed timed(team_.trace(), Phase::sync);
    check_seams(plan_, seams, *input_, *setup_.output->open(O_RDONLY, open_uncached), target_of(options_));
  }

  void checkpoint(Store* store, const RangeSet& written) {
    team_.together([&] {
      const Timed timed(team_.trace(), Phase::sync);
      if (store != nullptr) store->sync();
    });
    check_inputs();
    RangeSet done = team_.unite(written);
    done.add(setup_.recorded);
    team_.lead([&] {
      const Timed timed(team_.trace(), Phase::sync);
      const Journal journal{setup_.staging->id(), journal_settings(options_), setup_.message.header,
                            setup_.input->stamp, done};
      if (options_.split_bytes != 0) sync_folder(setup_.staging->partial());
      setup_.staging->write_journal(write_journal(journal, setup_.key));
    });
    saved_ = done;
  }

  void publish(const RangeSet& damaged) {
    const Timed timed(team_.trace(), Phase::sync);
    if (plan_.truncated() && !options_.salvage && !options_.range) throw truncation_error(setup_.name, plan_);
    const std::optional<Error> damage = list_damage(damaged);
    const Path target = damage ? salvage_target_of(options_) : target_of(options_);
    setup_.output->finish(plan_.output_size(), setup_.input ? setup_.input->metadata : Metadata{});
    setup_.staging->publish_as(
        target, {.replace = options_.force && options_.split_bytes == 0, .durable = options_.sync});
    setup_.staging.reset();
    if (damage)
      throw Error(damage->code(), damage->what(),
                  fmt::format("all that is intact is in {}, with zeros for the rest", target.native()));
  }

  // Does these units again and throws unless the partial output holds the same.
  void compare_with_output(const std::string& label, const RangeSet& units, const DifferenceError& error) {
    std::unique_ptr<Store> store;
    team_.together([&] {
      if (setup_.output) store = setup_.output->open(O_RDONLY, maker_for(job_, setup_.transport, false));
    });
    CompareSink sink(team_.trace(), store.get(), unbounded, error);
    pass(label, units, sink);
  }

  // Takes these units, or the whole pipe, to `sink`. `save` is called now and then, and before a stop.
  void pass(const std::string& label, const RangeSet& units, Sink& sink,
            const std::function<void()>& save = {}) {
    const std::uint64_t fragment_units = crew_.tuning().fragment_units;
    Schedule schedule(share_of(units), fragment_units, part_units(options_));
    PlannedSource planned(team_, plan_, input_.get(), schedule, crew_.readers());
    StreamSource piped(team_, plan_, setup_.input_stream ? &*setup_.input_stream : nullptr, fragment_units);
    Source& source = setup_.piped ? static_cast<Source&>(piped) : planned;
    DamageFilter filter(sink, setup_.name, options_.salvage || options_.operation == Operation::verify,
                        damaged_);

    team_.reset_progress();
    job_.console.begin_progress(label, setup_.piped ? unbounded : plan_.plaintext_bytes(units));
    while (!crew_.run(source, filter, save ? options_.checkpoint_seconds : no_pause)) {
      if (save) save();
      if (team_.stop_agreed()) throw SharedError(stop_error());
    }
  }

  [[nodiscard]] Error stop_error() const {
    if (!saved_ && !setup_.resumed) return stopped_error(setup_.name);
    return {ExitCode::stopped,
            fmt::format("{}: stopped by a signal, with {} of {} saved", setup_.name,
                        show_size(plan_.plaintext_bytes(saved_.value_or(setup_.recorded))),
                        show_size(plan_.plaintext_bytes(all_units()))),
            "run the same command with --resume"};
  }

  // True if the input may have changed though its stamp has not.
  bool check_inputs() {
    bool doubtful = false;
    team_.together([&] {
      const Timed timed(team_.trace(), Phase::sync);
      if (setup_.original) static_cast<void>(setup_.original->check_unchanged());
      doubtful = setup_.input && setup_.input->check_unchanged();
    });
    return team_.count(doubtful) != 0;
  }

  // On rank 0. Prints each damaged range, and returns the error that sums them up.
  [[nodiscard]] std::optional<Error> list_damage(const RangeSet& chunks) const {
    std::uint64_t lost = 0;
    for (const Range range : chunks.ranges()) {
      const Range bytes = plan_.fragment(range).output;
      job_.console.list(fmt::format("damaged: {}:{}", bytes.begin + plan_.window.begin, bytes.size()));
      lost += bytes.size();
    }
    if (plan_.truncated() && !options_.range) return truncation_error(setup_.name, plan_);
    if (chunks.empty()) return std::nullopt;
    const bool at_end = chunks.ranges().back().end == plan_.whole().units();
    return Error(ExitCode::damaged,
                 fmt::format("{}: {}: {} of {} chunks ({} bytes of plaintext) fail authentication",
                             setup_.name, at_end ? "damaged, truncated or extended" : "damaged",
                             chunks.size(), plan_.units().size(), lost),
                 "use another copy; decrypt --salvage recovers the rest");
  }

  [[nodiscard]] RangeSet all_units() const { return RangeSet(plan_.units()); }
  [[nodiscard]] RangeSet share_of(const RangeSet& units) const {
    return team_.rank() < crew_.readers()
               ? units.share(narrow<unsigned>(team_.rank()), narrow<unsigned>(crew_.readers()))
               : RangeSet();
  }

  Job job_;
  const Options& options_;
  Team& team_;
  FileSetup& setup_;
  Plan& plan_;
  Crew crew_;
  std::unique_ptr<Store> input_;
  RangeSet damaged_;  // chunks that this rank found
  std::optional<RangeSet> saved_;
};

}  // namespace

std::optional<Outcome> run_file_job(const Job& job) {
  FileSetup setup(job);
  if (!job.options.dry_run) return FileJob(job, setup).run();
  job.team.lead([&] {
    if (setup.piped)
      throw Error(ExitCode::usage, setup.name + ": --dry-run cannot tell the length of a pipe",
                  "name a file");
    const Plan& plan = setup.message.plan;
    Preview preview;
    preview.transport = setup.transport;
    preview.add_file(plan.fragment(plan.units()).plaintext_bytes(), plan.output_size());
    show_preview(job, preview);
  });
  return std::nullopt;
}

}  // namespace aes_cluster
