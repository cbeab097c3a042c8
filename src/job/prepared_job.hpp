#pragma once

#include "job/damage_report.hpp"
#include "job/items.hpp"
#include "job/kinds.hpp"
#include "mpi/team.hpp"
#include "outputs/output.hpp"

namespace aes_cluster {

// What the runner has to know about an output.
struct OutputTraits {
  bool in_order = false;                 // one rank must write each item, from its start to its end
  bool is_sequential = false;            // that is so, or the input goes by only once: one rank does it all
  bool stored = false;                   // what was written can be read back
  bool resumable = false;                // a checkpoint can record it
  bool stops_at_once = false;            // it has nothing to save, and its calls cannot be called off
  bool is_digested = false;              // it goes by only once, so its checksum is taken on the way
  std::uint64_t part_units = unbounded;  // how many units go into each part
};

// A job that is ready for its passes. Its members refer to each other, so it stays where it is.
struct PreparedJob {
  PreparedJob(const JobSpec& asked, Kinds found) : spec(asked), kinds(found) {}

  const JobSpec& spec;
  Kinds kinds;
  OutputTraits traits;
  JobKeys keys;
  std::unique_ptr<Input> input;
  WorkList work;
  std::unique_ptr<Claim> claim;  // on rank 0, while it holds an output on a disk
  Output output;
  std::vector<TreeChange> changes;  // that an update makes
  DamageReport damage;

  [[nodiscard]] Items items() { return {spec, work, *input, kinds.input == InputKind::pipe}; }
  [[nodiscard]] OutputPlace place() const;
  void make_input(const Supervisor& supervisor);
};

// On rank 0: checks the paths, claims the output, finds the keys, lists the work and creates what the ranks
// will write to. A dry run makes no claim and no output, and changes nothing. `keys` is as for a KeyChooser.
void prepare(PreparedJob& job, Team& team, Console& console, KeyHolder* keys);

// Collective. The other ranks learn of the job, and look whether they see the same files.
TransportChoice join(PreparedJob& job, Team& team);

// Collective, among the ranks that touch the files. A rank gets the user's key only where no other will do:
// for the files of a tree, and in the raw format.
void share_keys_and_contents(PreparedJob& job, Team& team);

}  // namespace aes_cluster
