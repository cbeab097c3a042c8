#include "run/tree/tree_job.hpp"

#include <fmt/core.h>

#include "core/stop.hpp"
#include "core/units.hpp"
#include "io/parts.hpp"
#include "keys/derive.hpp"
#include "run/preview.hpp"
#include "run/sources.hpp"
#include "run/tree/assemble.hpp"
#include "run/tree/large_files.hpp"
#include "run/tree/small_files.hpp"
#include "run/tree/survey.hpp"
#include "run/tree/tree_setup.hpp"

namespace aes_cluster {
namespace {

std::vector<Error> failures_in(const Ledger& ledger) {
  std::vector<Error> failures;
  for (const auto& failure : ledger.failures) failures.push_back(failure.second);
  return failures;
}

Workload workload_of(const Options& options, const TreeSetup& setup) {
  std::uint64_t chunks = 0;
  for (const std::uint64_t index : setup.ledger.waiting_files(true))
    chunks += chunks_of(setup.ledger.manifest.entries[index]);
  return {options.input, options.direction() == Direction::encrypt ? Mode::seal : Mode::open, chunks,
          setup.transport};
}

Preview preview_of(const Options& options, const TreeSetup& setup) {
  const Ledger& ledger = setup.ledger;
  Preview preview;
  preview.transport = setup.transport;
  preview.failures = failures_in(ledger);
  for (std::uint64_t i = 0; i < ledger.status.size(); ++i) {
    const Entry& entry = ledger.manifest.entries[i];
    if (ledger.status[i] != Status::waiting) continue;
    if (entry.kind == EntryKind::file) preview.add_file(entry.size, target_size(entry, options.direction()));
    if (entry.kind == EntryKind::folder) preview.add_folder();
    if (entry.kind == EntryKind::link) ++preview.links;
  }
  if (options.operation == Operation::encrypt) {
    preview.space += encode_manifest(ledger.manifest).size() + preview.files * cobblestone_header_bytes;
  }
  return preview;
}

class TreeJob {
 public:
  TreeJob(const Job& job, TreeSetup& setup)
      : job_(job),
        options_(job.options),
        team_(job.team),
        setup_(setup),
        ledger_(setup.ledger),
        crew_(job, workload_of(options_, setup)) {}

  Outcome run() {
    team_.together([&] {
      if (team_.rank() >= crew_.readers()) return;
      files_.emplace(job_, *setup_.format, ledger_.manifest, setup_.partial);
      small_.emplace(job_, *files_, ledger_.waiting_files(false), crew_.readers());
      large_.emplace(job_, *files_, crew_, ledger_.waiting_files(true), ledger_.manifest.partial,
                     crew_.readers());
    });
    Outcome outcome = outcome_of(crew_);
    outcome.resumed_bytes = ledger_.bytes(Status::staged) + ledger_.bytes(Status::published);
    job_.console.begin_progress(name_of(options_.operation) + "ing", ledger_.bytes(Status::waiting));
    // Small files first: the large ones divide more finely, and so even out the ranks' finish.
    in_rounds([&](double seconds) { return run_small_files(seconds); });
    in_rounds([&](double seconds) { return run_large_files(seconds); });
    settle();
    complete(outcome);
    return outcome;
  }

 private:
  bool run_small_files(double seconds) {
    return crew_.run_round(seconds, [&](std::uint64_t until_ns) { return !small_ || small_->run(until_ns); });
  }

  bool run_large_files(double seconds) {
    NullSource nothing;
    NullSink nowhere;
    return large_ ? crew_.run(*large_, *large_, seconds) : crew_.run(nothing, nowhere, seconds);
  }

  void in_rounds(const std::function<bool(double seconds)>& round) {
    const bool resumable = options_.sync && !setup_.partial.empty();
    while (!round(options_.checkpoint_seconds)) {
      settle();
      if (resumable) team_.lead([&] { save_progress(setup_.identity, *setup_.staging, ledger_); });
      if (!team_.stop_agreed()) continue;
      if (!resumable) throw SharedError(stopped_error(options_.input.native()));
      const std::uint64_t saved = ledger_.bytes(Status::staged) + ledger_.bytes(Status::published);
      throw SharedError({ExitCode::stopped,
                         fmt::format("{}: stopped by a signal, with {} of whole files saved",
                                     options_.input.native(), show_size(saved)),
                         "run the same command with --resume"});
    }
  }

  // Brings the ledger up to what is done and, if syncing, durable.
  void settle() {
    sync_step([&] {
      if (options_.sync) large_->sync();
    });
    collect_notes();
    std::vector<std::uint64_t> whole;
    for (const auto& [index, chunks] : covered_) {
      if (ledger_.status[index] == Status::waiting &&
          chunks.size() == chunks_of(ledger_.manifest.entries[index]))
        whole.push_back(index);
    }
    team_.share(whole);
    sync_step([&] {
      for (auto i = narrow<std::size_t>(team_.rank()); i < whole.size();
           i += narrow<std::size_t>(crew_.readers()))
        large_->finish(whole[i]);
      if (options_.sync && files_->output()) files_->output()->sync_all();
    });
    collect_notes();
  }

  void sync_step(const Team::Step& step) {
    team_.together([&] {
      const Timed timed(team_.trace(), Phase::sync);
      if (files_) step();
    });
  }

  void collect_notes() {
    for (const std::string& notes : team_.communicator().gather(files_ ? files_->take_notes() : ""))
      apply_notes(notes, ledger_, covered_);
  }

  void complete(Outcome& outcome) {
    team_.lead([&] {
      const Timed timed(team_.trace(), Phase::sync);
      if (options_.operation == Operation::encrypt) check_tree_unchanged(options_, ledger_);
      for (std::uint64_t i = 0; i < ledger_.status.size(); ++i) {
        if (ledger_.is_file(i, Status::waiting))
          throw std::logic_error("no rank took " + ledger_.manifest.entries[i].path);
        if (ledger_.is_file(i, Status::staged) || ledger_.is_file(i, Status::published)) ++outcome.files;
      }
      outcome.bytes = ledger_.bytes(Status::staged) + ledger_.bytes(Status::published);
      if (setup_.staging) assemble_tree(setup_.identity, *setup_.staging, ledger_, setup_.merge);
      setup_.staging.reset();
    });
    outcome.output = options_.output;
    outcome.key_fingerprint = fingerprint_of(setup_.key);
    outcome.key_bits = 8 * setup_.key.size();
    outcome.failures = failures_in(ledger_);
  }

  Job job_;
  const Options& options_;
  Team& team_;
  TreeSetup& setup_;
  Ledger& ledger_;
  Crew crew_;
  std::map<std::uint64_t, RangeSet> covered_;  // on rank 0
  // On the ranks that touch files.
  std::optional<TreeFiles> files_;
  std::optional<SmallFiles> small_;
  std::optional<LargeFiles> large_;
};

bool holds_parts(const Path& folder) {
  if (link_status_of(manifest_path(folder))) return false;
  const auto first = status_of(folder / part_name(0));
  return (first && S_ISREG(first->st_mode)) || folder_of(folder / "").extension() == ".parts";
}

}  // namespace

bool input_is_tree(const Job& job) {
  const Options& options = job.options;
  bool tree = false;
  job.team.lead([&] {
    const auto status = is_standard(options.input) ? std::nullopt : status_of(options.input);
    tree = status && S_ISDIR(status->st_mode) &&
           (options.operation == Operation::encrypt || !holds_parts(options.input));
  });
  return job.team.count(tree) != 0;
}

std::optional<Outcome> run_tree_job(const Job& job) {
  TreeSetup setup(job);
  if (!job.options.dry_run) return TreeJob(job, setup).run();
  job.team.lead([&] { show_preview(job, preview_of(job.options, setup)); });
  return std::nullopt;
}

}  // namespace aes_cluster
