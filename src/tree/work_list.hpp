#pragma once

#include "archive/contents.hpp"
#include "tree/selection.hpp"

namespace aes_cluster {

// What a job is to do about an entry. For a tree that is published already, `reconcile` chooses it.
enum class Action : std::uint8_t {
  add,     // it is written, and the output has nothing of it
  change,  // it is written, in place of what is published
  touch,   // a published folder or link gets its permissions and its time again

  compare,       // a published file must be what this job would write
  authenticate,  // a published file is not held against an original, so only its tags are checked
  accept,        // a published folder or link is as it should be. In verify: the original is left out

  keep,    // it has gone from the input, and stays in the output
  remove,  // it has gone from the input, and goes from the output too if nothing fails
  forget,  // it was never encrypted, and has gone
  skip,    // it is not selected, or has not changed. What is published of it stays
};

// How far the job has come with an entry.
enum class State : std::uint8_t {
  waiting,
  created,    // its output is there, empty, for several ranks to write to
  begun,      // an earlier job wrote the units that `manifest.partial` has, which have to be proved
  written,    // an earlier job wrote all of it, which has to be proved
  disproved,  // that proof failed, so it has to start again
  done,
  failed,
  salvaged,  // it has failed, but its output is kept, with zeros for what is lost
};

struct Item {
  Action action = Action::add;
  State state = State::waiting;

  // No more is done with it.
  [[nodiscard]] bool skipped() const { return action >= Action::keep || state >= State::failed; }
  // Its output is the one in the published tree, and not one in the partial tree.
  [[nodiscard]] bool is_published() const { return action >= Action::compare && action <= Action::accept; }
  [[nodiscard]] bool is_resumed() const { return state == State::begun || state == State::written; }
};

// Whether every other item would meet this error too, so that the job should end at once.
bool fails_every_item(const Error& error);

// The first slabs of a file, which stopped jobs have compressed to the partial output.
struct Leftover {
  std::string headers;  // that its chunks may be under, joined
  std::uint64_t slabs = 0;

  static auto fields(auto& self) { return std::tie(self.headers, self.slabs); }
};

// The contents of an input, and what is done about each entry. Rank 0 keeps it up to date, and the other
// ranks get copies. Where the output is encrypted, a file's entry has the output's header.
struct WorkList : Contents {
  std::vector<Item> items;                      // one for each entry
  Selection selection;                          // on rank 0
  std::map<std::uint64_t, Leftover> leftovers;  // by the numbers of their entries

  WorkList() = default;
  explicit WorkList(Contents contents) : Contents(std::move(contents)), items(size()) {}

  void add(Entry entry, Item item = {});
  // Makes the encrypted file that `written` describes the output of an entry. One with no header stands for
  // none.
  void take_output(std::uint64_t index, const Entry& written);
  // Skips the entry from now on. Only its first failure is kept.
  void fail(std::uint64_t index, const Error& error);
  // Runs `action` for each entry of this kind that is to be written. A failure costs only that entry.
  void for_each_to_write(EntryKind kind, const std::function<void(std::uint64_t, const Entry&)>& action);

  [[nodiscard]] bool is_wanted(std::uint64_t index, EntryKind kind) const {
    return entry(index).kind == kind && !items[index].skipped();
  }
  [[nodiscard]] bool is_pending_file(std::uint64_t index) const {
    return is_wanted(index, EntryKind::file) && items[index].state != State::done;
  }
  // Whether it is a file of which this job, or a stopped one, has written something to the partial output.
  [[nodiscard]] bool has_partial_output(std::uint64_t index) const;
  [[nodiscard]] bool has_any(State state) const;
  [[nodiscard]] bool has_any(Action action) const;
  // It refers to this list.
  [[nodiscard]] Wanted wanted() const;
};

// Skips what the list of files and the patterns leave out of an archive, and fails what is wanted but was
// never encrypted. The list's paths may lead through `original`, if that is not empty.
void select_entries(WorkList& work, const Path& files_from, const ExclusionSpec& exclusions,
                    const Path& original);

// For a job that writes a new manifest, which is to have no trace of what is excluded. Returns how many
// entries have gone.
std::uint64_t drop_excluded_entries(WorkList& work);

// Where a file is wanted only under its later names, the first of those gets the data. With `to_all`, each
// does.
void give_data_to_hard_links(WorkList& work, bool to_all);

}  // namespace aes_cluster
