#include "job/runner.hpp"

#include <fmt/core.h>

#include "core/units.hpp"
#include "job/damage.hpp"
#include "job/seams.hpp"
#include "job/small_items.hpp"

namespace aes_cluster {

void Runner::run() {
  job_.output.begin_work();
  const bool resumed = has_any(&Item::resumed);
  if (resumed) prove_earlier_work();
  try {
    do {
      produce();
    } while (restart_disproved_items());
    if (has_any(&Item::doubtful)) reread_doubtful_items();
    publish();
  } catch (const Error& error) {
    // A resumed encryption that fails keeps its stopped job, in case the input can be put back as it was.
    const bool keeps = !work_.single || (resumed && work_.direction == Direction::encrypt);
    if (team_.leads() && error.code() == ExitCode::damaged && !keeps) job_.output.discard();
    throw;
  }
}

void Runner::prove_earlier_work() {
  has_checkpoint_ = true;
  saved_bytes_ = work_.written_bytes();
  job_.console.note(fmt::format("resuming: {} are done already", show_size(saved_bytes_)));
  share_list();
  run_pass(Purpose::prove, "checking", [&](std::uint64_t index) { return work_.written_units(index); });
  restart_disproved_items();
  resumed_bytes_ = work_.written_bytes();
}

bool Runner::restart_disproved_items() {
  const bool any = has_any(&Item::disproved);
  if (any) {
    team_.lead([&] {
      for (const auto& [index, error] : std::exchange(work_.disproofs, {})) {
        if (!work_.items[index].skipped()) job_.output.restart(index, error);
      }
    });
  }
  return any;
}

void Runner::produce() {
  team_.lead([&] {
    // Ranks that share a file must share its salt. A small file gets one from the rank that encrypts it.
    for (std::uint64_t i = 0; i < work_.size() && !work_.single; ++i) {
      std::string& header = work_.manifest.entries[i].data;
      if (work_.is_waiting_file(i) && !work_.is_small(i) && header.empty())
        header = job_.key.format->begin().header;
    }
  });
  share_list();
  const bool shares_files = job_.traits.stored && job_.workers.readers() > 1;
  if (shares_files && !work_.single) create_shared_outputs();
  const std::vector<ItemUnits> written =
      run_pass(Purpose::produce, name_of(job_.spec.operation) + "ing", [&](std::uint64_t index) {
        // A pipe is read until it ends.
        return work_.is_pipe() ? RangeSet({0, unbounded / 2})
                               : work_.written_units(index).missing_from(work_.layout_of(index).units());
      });
  if (!shares_files) return;
  team_.share(work_.items);
  sync_step([&] { check_seams(pass_for(Purpose::check_seams), written); });
}

void Runner::create_shared_outputs() {
  std::vector<std::uint64_t> fresh;
  for (std::uint64_t i = 0; i < work_.size(); ++i) {
    if (work_.is_waiting_file(i) && !work_.is_small(i) && !work_.items[i].resumed) fresh.push_back(i);
  }
  const Pass pass = pass_for(Purpose::produce);
  for_each_in_turn(pass, fresh, [&](std::uint64_t index) { pass.open_output(index, {})->close(); });
  for (const std::uint64_t index : fresh) work_.items[index].created = true;
  team_.share(work_.items);
}

void Runner::reread_doubtful_items() {
  share_list();
  run_pass(Purpose::reread, "rereading", [&](std::uint64_t index) {
    return work_.items[index].doubtful ? RangeSet(work_.layout_of(index).units()) : RangeSet();
  });
}

void Runner::publish() {
  team_.lead([&] {
    const Timed timed(team_.trace(), Phase::sync);
    job_.input.conclude(work_);
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      if (work_.is_waiting_file(i)) throw std::logic_error("no rank took " + job_.input.name_of(work_, i));
    }
    job_.output.publish(list_damage(work_, job_.input, job_.console));
  });
}

std::vector<ItemUnits> Runner::run_pass(Purpose purpose, const std::string& label, const UnitsOf& units_of) {
  std::vector<std::uint64_t> small_items;
  std::vector<ItemUnits> large_items;
  std::uint64_t bytes = 0;
  for (std::uint64_t i = 0; i < work_.size(); ++i) {
    RangeSet units = work_.is_wanted(i, EntryKind::file) ? units_of(i) : RangeSet();
    if (units.empty()) continue;
    bytes += work_.is_pipe() ? unbounded : work_.layout_of(i).plaintext_bytes(units);
    work_.is_small(i) ? small_items.push_back(i) : large_items.push_back({i, std::move(units)});
  }
  const Pass pass = pass_for(purpose);
  SmallItems small(pass, small_items);
  LargeItems large(pass, stores(), large_items, job_.workers.tuning().fragment_units);

  team_.end_setup();
  team_.reset_progress();
  job_.console.begin_progress(label, bytes);
  // Small files go first: the large ones divide more finely, and so let the ranks finish together.
  if (!small_items.empty())
    run_in_rounds(pass, large, [&](std::uint64_t until_ns) { return small.run(until_ns); });
  run_in_rounds(pass, large,
                [&](std::uint64_t until_ns) { return job_.workers.run(large, large, until_ns); });
  sync_step([&] { large.close(); });
  if (purpose == Purpose::produce) finish_written_items(pass, true);
  return large.slices();
}

void Runner::run_in_rounds(const Pass& pass, LargeItems& large,
                           const std::function<bool(std::uint64_t until_ns)>& round) {
  const bool saves = pass.purpose == Purpose::produce && job_.traits.resumable && !work_.is_pipe();
  while (true) {
    const std::uint64_t until_ns =
        saves ? now_ns() + static_cast<std::uint64_t>(job_.spec.checkpoint_seconds * 1e9) : unbounded;
    bool exhausted = false;
    team_.together([&] { exhausted = round(until_ns); },
                   [&](std::uint64_t bytes) { job_.console.show_progress(bytes); });
    if (team_.count(!exhausted) == 0) return;
    if (saves) {
      sync_step([&] { large.sync(); });
      finish_written_items(pass, false);
      team_.lead([&] {
        const Timed timed(team_.trace(), Phase::sync);
        job_.output.checkpoint();
        saved_bytes_ = work_.written_bytes();
      });
      has_checkpoint_ = true;
    }
    if (team_.stop_agreed()) throw SharedError(stop_error());
  }
}

void Runner::finish_written_items(const Pass& pass, bool all_written) {
  std::vector<std::uint64_t> written;
  for (std::uint64_t i = 0; i < work_.size() && team_.leads(); ++i) {
    if (!work_.is_waiting_file(i) || work_.is_small(i) || work_.items[i].disproved) continue;
    if (work_.is_pipe() ? all_written
                        : work_.written_units(i).missing_from(work_.layout_of(i).units()).empty())
      written.push_back(i);
  }
  team_.share(written);
  for_each_in_turn(pass, written, [&](std::uint64_t index) {
    job_.output.finish(index);
    reports_.done(index, work_.entry(index).data);
  });
  sync_step([&] { job_.output.sync(); });
}

Error Runner::stop_error() const {
  if (!has_checkpoint_) return stopped_error(work_.name);
  return {ErrorKind::stopped, work_.name,
          fmt::format("stopped by a signal, with {} of {} saved", show_size(saved_bytes_),
                      show_size(work_.wanted_bytes())),
          "run the same command with --resume"};
}

void Runner::sync_step(const Team::Step& step) {
  team_.together([&] {
    const Timed timed(team_.trace(), Phase::sync);
    if (std::cmp_less(team_.rank(), job_.workers.readers())) step();
  });
  reports_.collect(team_, work_);
}

void Runner::for_each_in_turn(const Pass& pass, const std::vector<std::uint64_t>& indexes,
                              const std::function<void(std::uint64_t index)>& action) {
  sync_step([&] {
    for (auto i = narrow<std::size_t>(team_.rank()); i < indexes.size(); i += pass.readers)
      pass.attempt(indexes[i], [&] { action(indexes[i]); });
  });
}

void Runner::share_list() {
  if (team_.size() == 1) return;
  std::string encoded;
  team_.lead([&] { encoded = encode_manifest(work_.manifest); });
  team_.communicator().broadcast(encoded);
  team_.share(work_.items);
  team_.together([&] {
    if (!team_.leads()) work_.manifest = parse_manifest(encoded, "rank 0's list of files");
  });
}

Pass Runner::pass_for(Purpose purpose) {
  return {purpose,     job_.spec,   job_.key, work_,    job_.input,
          job_.output, job_.traits, team_,    reports_, job_.workers.readers()};
}

Stores Runner::stores() const {
  return {{job_.workers.workload().transport, job_.spec.storage.write_mode},
          job_.spec.output.sync,
          job_.workers.tuning().threads,
          team_.communicator()};
}

}  // namespace aes_cluster
