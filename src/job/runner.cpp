#include "job/runner.hpp"

#include <fmt/core.h>

#include "core/stop.hpp"
#include "core/units.hpp"
#include "job/checkpoint.hpp"
#include "job/compression_pass.hpp"
#include "job/damage.hpp"
#include "job/large_items.hpp"
#include "job/leftovers.hpp"
#include "job/read_back.hpp"

namespace aes_cluster {
namespace {

// Every member is collective.
class Runner {
 public:
  Runner(const RunningJob& job, PreparedJob& prepared)
      : job_(job), prepared_(prepared), work_(job.work), team_(job.team) {}

  std::uint64_t run() {
    if (job_.traits.stops_at_once) stop_at_once_on_signals();
    const bool resumed =
        on_rank_0(work_.has_any(State::begun) || work_.has_any(State::written) || !work_.leftovers.empty());
    if (resumed) prove_earlier_work();
    const std::uint64_t resumed_bytes = resumed ? job_.written_bytes() : 0;
    const std::uint64_t leftover_bytes = bytes_in_leftovers(work_);
    try {
      do {
        produce();
      } while (restart_disproved_items());
      const std::uint64_t redone_bytes = bytes_not_taken_over(job_, leftover_bytes);
      if (on_rank_0(has_doubtful_items())) reread_doubtful_items();
      if (job_.spec.output.verifies && !job_.is_pipe) read_back();
      job_.console.during("finishing the output", [&] { team_.lead([&] { publish(); }); });
      return resumed_bytes - redone_bytes;
    } catch (const Error& error) {
      // A resumed encryption that fails keeps its stopped job, in case the input can be put back as it was.
      const bool keeps_partial_output =
          !work_.is_message() || (resumed && writes_ciphertext(job_.spec.operation));
      if (prepared_.claim && error.code() == ExitCode::damaged && !keeps_partial_output)
        prepared_.claim->staging().discard();
      throw;
    }
  }

 private:
  void prove_earlier_work() {
    saved_bytes_ = job_.written_bytes();
    const bool resumes = job_.spec.output.resume && !job_.spec.output.updates;
    job_.console.note(resumes
                          ? fmt::format("resuming: {} are done already", show_size(*saved_bytes_))
                          : fmt::format("comparing {} with what the output holds", show_size(*saved_bytes_)));
    share_list();
    run_pass(Purpose::prove, "checking the earlier work",
             [&](std::uint64_t index) { return job_.written_units(index); });
    restart_disproved_items();
  }

  bool restart_disproved_items() {
    if (!on_rank_0(work_.has_any(State::disproved))) return false;
    team_.lead([&] {
      for (const auto& [index, error] : std::exchange(reports_.findings.disproofs, {})) {
        if (!work_.items[index].skipped()) job_.output.publisher->restart(index, error);
      }
    });
    return true;
  }

  void produce() {
    team_.lead([&] {
      // Ranks that share a file must share its salt. A small file gets one from the rank that encrypts it.
      for (const std::uint64_t index : fresh_large_files()) {
        Entry& entry = work_.manifest.entries[index];
        if (job_.spec.compression.wanted && !work_.is_message())
          work_.take_output(index, {.path = "", .data = "", .coding = Coding::compressed});
        if (entry.data.empty() && job_.keys.output.format)
          entry.data = job_.keys.output.format->begin_as(entry.coding).header;
      }
      // A leftover is sealed anew where it lies, so the next job must know the new salt too.
      if (!work_.leftovers.empty()) record_progress();
    });
    share_list();
    const bool shares_files = job_.traits.stored && job_.workers.readers() > 1;
    if (shares_files && !work_.is_message()) create_shared_outputs();
    const std::vector<Share> written =
        run_pass(Purpose::produce, name_of(job_.spec.operation) + "ing",
                 [&](std::uint64_t index) { return job_.unwritten_units(index); });
    finish_written_items();
    if (!shares_files) return;
    team_.share(work_.items, reports_.findings.doubtful);
    sync_step([&] { check_seams(pass_for(Purpose::check_seams), written); });
  }

  [[nodiscard]] std::vector<std::uint64_t> fresh_large_files() const {
    return job_.large_files_where([&](std::uint64_t index) { return !work_.items[index].is_resumed(); });
  }

  void create_shared_outputs() {
    const std::vector<std::uint64_t> fresh = fresh_large_files();
    const Pass pass = pass_for(Purpose::produce);
    for_each_in_turn(fresh, [&](std::uint64_t index) { pass.open_output(index, {})->close(); });
    for (const std::uint64_t index : fresh) {
      if (work_.items[index].state == State::waiting) work_.items[index].state = State::created;
    }
    team_.share(work_.items);
  }

  [[nodiscard]] bool has_doubtful_items() const {
    return std::ranges::any_of(reports_.findings.doubtful,
                               [&](std::uint64_t index) { return !work_.items[index].skipped(); });
  }

  void reread_doubtful_items() {
    share_list();
    run_pass(Purpose::reread, "rereading the input", [&](std::uint64_t index) {
      return reports_.findings.doubtful.contains(index) ? job_.written_units(index) : RangeSet();
    });
  }

  void read_back() {
    share_list();
    std::uint64_t bytes = 0;
    for (std::uint64_t i = 0; i < work_.size(); ++i)
      bytes += is_read_back(work_, i) ? job_.layout_of(i).whole().plaintext_bytes() : 0;
    const Pass pass = pass_for(Purpose::read_back);
    team_.reset_progress();
    job_.console.begin_progress("verifying the output", bytes);
    run_in_rounds(job_.traits.resumable, read_back_rounds(pass));
    sync_step([&] {
      if (work_.is_message() && team_.leads()) pass.check_input(0, *pass.open_input(0, {}));
    });
  }

  // On rank 0.
  void publish() {
    {
      const Timed timed(team_.trace(), Phase::sync);
      job_.input.conclude(work_);
    }
    if (job_.spec.output.verifies && job_.is_pipe && !job_.layout_of(0).truncated())
      read_back_pipe(pass_for(Purpose::read_back));
    const Timed timed(team_.trace(), Phase::sync);
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      if (work_.is_pending_file(i)) throw std::logic_error("no rank took " + work_.name_of(i));
    }
    DamageLister damage(job_, reports_.findings, prepared_.damage);
    prepared_.changes =
        job_.output.publisher->publish({.damage = damage.list(),
                                        .layout = work_.is_message() ? job_.layout_of(0) : Plan(),
                                        .output_bytes = work_.is_message() ? job_.output_bytes_of(0) : 0,
                                        .came_from_a_pipe = job_.is_pipe,
                                        .save_checkpoint = [this] { record_progress(); }});
    damage.tell_what_is_saved();
    prepared_.output = {};
    prepared_.claim.reset();
  }

  // Takes the units that `units_of` gives for each file. Returns this rank's share of the large files.
  std::vector<Share> run_pass(Purpose purpose, const std::string& label,
                              const std::function<RangeSet(std::uint64_t index)>& units_of) {
    std::vector<std::uint64_t> small_items;
    std::vector<ItemUnits> large_items;
    std::vector<std::uint64_t> compressed_items;
    std::uint64_t bytes = 0;
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      RangeSet units = work_.is_wanted(i, EntryKind::file) ? units_of(i) : RangeSet();
      if (units.empty()) continue;
      bytes += job_.is_pipe ? unbounded : job_.layout_of(i).plaintext_bytes(units);
      job_.compresses(i)  ? compressed_items.push_back(i)
      : work_.is_small(i) ? small_items.push_back(i)
                          : large_items.push_back({i, std::move(units)});
    }
    const Pass pass = pass_for(purpose);
    reports_.begin_pass();
    LargeItems large(pass, own_shares(purpose, large_items));

    team_.end_setup();
    team_.reset_progress(/*produces=*/purpose == Purpose::produce);
    job_.console.begin_progress(label, bytes);
    const bool saves = purpose == Purpose::produce && job_.traits.resumable;
    // Small files go first: the large ones divide more finely, and so let the ranks finish together.
    if (on_rank_0(!small_items.empty())) run_in_rounds(saves, small_item_rounds(pass, small_items));
    if (on_rank_0(!compressed_items.empty())) run_on_compressed(pass, saves, compressed_items);
    run_in_rounds(
        saves, [&](std::uint64_t until) { return job_.workers.run(large, large, until); },
        [&] { large.sync(); });
    sync_step([&] { large.close(); });
    return large.shares();
  }

  void run_on_compressed(const Pass& pass, bool saves, const std::vector<std::uint64_t>& items) {
    if (pass.purpose != Purpose::produce) return run_in_rounds(saves, comparing_rounds(pass, items));
    compress_items(pass, job_.compression_lanes, items,
                   {[&](const Round& round, const Team::Step& sync) { run_in_rounds(saves, round, sync); },
                    [&](const Team::Step& step) {
                      sync_step(step);
                      team_.share(work_.items);
                      share_stream_sizes(items);
                    }});
  }

  // The rank that has written the end of a stream knows its size, and the one that finishes its file must.
  void share_stream_sizes(const std::vector<std::uint64_t>& items) {
    std::vector<std::uint64_t> sizes;
    for (std::size_t i = 0; team_.leads() && i < items.size(); ++i)
      sizes.push_back(work_.entry(items[i]).stream_bytes);
    team_.share(sizes);
    for (std::size_t i = 0; i < items.size(); ++i) work_.manifest.entries[items[i]].stream_bytes = sizes[i];
  }

  [[nodiscard]] std::vector<Share> own_shares(Purpose purpose, const std::vector<ItemUnits>& all) const {
    const auto rank = narrow<unsigned>(team_.rank());
    const unsigned readers = job_.workers.readers();
    if (rank >= readers) return {};
    if (purpose != Purpose::produce || !job_.traits.stored) return even_shares(all, rank, readers);
    return striped_shares(all, rank, readers,
                          {[&](std::uint64_t index) { return job_.layout_of(index); },
                           job_.spec.storage.striping.bytes, job_.traits.part_units});
  }

  // Between rounds, `sync` makes their work durable, and a checkpoint is saved.
  void run_in_rounds(
      bool saves, const Round& round, const Team::Step& sync = [] {}) {
    const auto round_ns = static_cast<std::uint64_t>(job_.spec.checkpoint_seconds * 1e9);
    while (true) {
      bool exhausted = false;
      team_.together([&] { exhausted = round(saves ? now_ns() + round_ns : unbounded); },
                     [&](std::uint64_t bytes) { job_.console.show_progress(bytes); });
      if (team_.count(!exhausted) == 0) return;
      if (saves) save_checkpoint(sync);
      if (!team_.stop_agreed()) continue;
      if (!saved_bytes_) throw SharedError(stopped_error(work_.name));
      throw SharedError({ErrorKind::stopped, work_.name,
                         fmt::format("stopped by a signal, with {} of {} saved", show_size(*saved_bytes_),
                                     show_size(job_.wanted_bytes())),
                         "run the same command with --resume"});
    }
  }

  void save_checkpoint(const Team::Step& sync) {
    sync_step(sync);
    finish_written_items();
    team_.lead([&] {
      const Timed timed(team_.trace(), Phase::sync);
      record_progress();
    });
    saved_bytes_ = job_.written_bytes();
  }

  void record_progress() { aes_cluster::save_checkpoint(job_, job_.keys, *prepared_.claim); }

  void finish_written_items() {
    std::vector<std::uint64_t> written = job_.large_files_where([&](std::uint64_t index) {
      return work_.items[index].state != State::disproved &&
             (job_.is_pipe || job_.unwritten_units(index).empty());
    });
    team_.share(written);
    if (job_.spec.compression.wanted) share_stream_sizes(written);
    for_each_in_turn(written, [&](std::uint64_t index) {
      job_.destination().finish(index);
      reports_.done(index, work_.entry(index).data);
    });
    sync_step([&] { job_.destination().sync(); });
  }

  // Runs `step` on the ranks that touch files, and collects their reports.
  void sync_step(const Team::Step& step) {
    job_.console.during("waiting for the storage", [&] {
      team_.together([&] {
        const Timed timed(team_.trace(), Phase::sync);
        if (std::cmp_less(team_.rank(), job_.workers.readers())) step();
      });
    });
    reports_.collect(team_, work_);
  }

  // Each index goes to one of those ranks.
  void for_each_in_turn(const std::vector<std::uint64_t>& indexes,
                        const std::function<void(std::uint64_t index)>& action) {
    sync_step([&, pass = pass_for(Purpose::produce)] {
      for (auto i = narrow<std::size_t>(team_.rank()); i < indexes.size(); i += job_.workers.readers())
        pass.attempt(indexes[i], [&] { action(indexes[i]); });
    });
  }

  // Gives rank 0's list to the other ranks that touch files. Under scatter they have none.
  void share_list() {
    if (job_.workers.readers() == 1) return;
    std::string encoded;
    team_.lead([&] { encoded = encode_manifest(work_.manifest); });
    team_.communicator().broadcast(encoded);
    team_.share(work_.items, work_.leftovers, reports_.findings.doubtful);
    team_.together([&] {
      if (!team_.leads()) work_.manifest = parse_manifest(encoded, "rank 0's list of files");
    });
  }

  bool on_rank_0(bool condition) { return team_.count(team_.leads() && condition) != 0; }
  Pass pass_for(Purpose purpose) { return {job_, purpose, reports_}; }

  RunningJob job_;
  PreparedJob& prepared_;  // whose output and claim are given up once they are published
  WorkList& work_;
  Team& team_;
  ItemReports reports_;
  std::optional<std::uint64_t> saved_bytes_;  // nothing while there is no checkpoint
};

}  // namespace

std::uint64_t run_items(const RunningJob& job, PreparedJob& prepared) { return Runner(job, prepared).run(); }

}  // namespace aes_cluster
