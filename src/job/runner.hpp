#pragma once

#include "job/large_items.hpp"
#include "job/workers.hpp"

namespace aes_cluster {

// Takes every item of a job's list from the input to the output, and publishes the output. It is the same for
// files, parts, pipes and trees, so each guarantee is kept here, once:
//
//   - What an earlier job wrote is proved against the input before it counts.
//   - A checkpoint records only what has been synced.
//   - An input that changes fails, and one that may have changed is read again.
//
// Every member is collective.
class Runner {
 public:
  struct Parts {
    const JobSpec& spec;
    const JobKey& key;
    WorkList& work;
    Input& input;
    Output& output;
    OutputTraits traits;
    Team& team;
    Console& console;
    Workers& workers;
  };

  explicit Runner(const Parts& parts) : job_(parts), work_(parts.work), team_(parts.team) {}

  void run();

  // On rank 0: how much plaintext an earlier job had done.
  [[nodiscard]] std::uint64_t resumed_bytes() const { return resumed_bytes_; }

 private:
  // Gives the units of a file that a pass should take.
  using UnitsOf = std::function<RangeSet(std::uint64_t index)>;

  void prove_earlier_work();
  void produce();
  void reread_doubtful_items();
  void publish();

  void create_shared_outputs();
  // Returns this rank's slices of the large items.
  std::vector<ItemUnits> run_pass(Purpose purpose, const std::string& label, const UnitsOf& units_of);
  void run_in_rounds(const Pass& pass, LargeItems& large,
                     const std::function<bool(std::uint64_t until_ns)>& round);
  void finish_written_items(const Pass& pass, bool all_written);
  bool restart_disproved_items();
  [[nodiscard]] Error stop_error() const;

  // Runs `step` on the ranks that touch files, and collects their reports.
  void sync_step(const Team::Step& step);
  // Each index goes to one of the readers.
  void for_each_in_turn(const Pass& pass, const std::vector<std::uint64_t>& indexes,
                        const std::function<void(std::uint64_t index)>& action);
  // Gives the other ranks rank 0's list.
  void share_list();
  [[nodiscard]] bool has_any(bool Item::*flag) {
    return team_.count(team_.leads() && work_.has_any(flag)) != 0;
  }
  [[nodiscard]] Pass pass_for(Purpose purpose);
  [[nodiscard]] Stores stores() const;

  Parts job_;
  WorkList& work_;
  Team& team_;
  ItemReports reports_;
  bool has_checkpoint_ = false;
  std::uint64_t saved_bytes_ = 0;
  std::uint64_t resumed_bytes_ = 0;
};

}  // namespace aes_cluster
