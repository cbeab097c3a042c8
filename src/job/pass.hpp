#pragma once

#include "job/item_reports.hpp"
#include "job/runner.hpp"
#include "job/shares.hpp"

namespace aes_cluster {

// A pass takes some units of some items from the input, through the cipher, to the output.
enum class Purpose {
  prove,        // what an earlier job wrote must be what this job would write
  produce,      // the work itself
  check_seams,  // where two ranks wrote side by side, the storage must hold the bytes of both
  read_back,    // under --verify, what the storage holds must open to the input
  reread,       // an input that may have changed must give the same output again
};

// What the threads of a pass on one rank work with.
struct Pass : RunningJob {
  Purpose purpose;
  ItemReports& reports;

  // Runs `action`, and returns whether it succeeded. In a tree, a failure is reported and costs only its
  // item. The failure of a single message, or one that every item would meet, is thrown.
  bool attempt(std::uint64_t index, const std::function<void()>& action) const;

  // Then it is the item's output that is read, and nothing is written.
  [[nodiscard]] bool only_authenticates(std::uint64_t index) const {
    return work.items[index].action == Action::authenticate;
  }
  // What errors call the file that is read for an item.
  [[nodiscard]] std::string source_name(std::uint64_t index) const {
    return only_authenticates(index) ? destination().name_of(index) : work.name_of(index);
  }
  // The plan of an item that has its header, with the key.
  [[nodiscard]] Plan plan_of(std::uint64_t index) const;
  // The same for an item that is sealed, given the cipher that its new header stands for.
  [[nodiscard]] Plan plan_with(std::uint64_t index, const Cipher& cipher) const;
  [[nodiscard]] std::unique_ptr<ItemReader> open_input(std::uint64_t index, const Stores& stores) const;
  [[nodiscard]] std::unique_ptr<Writer> open_output(std::uint64_t index, const Stores& stores) const;

  // Reports or throws a fragment's damage, and returns whether its bytes should still go to the output.
  [[nodiscard]] bool accepts(std::uint64_t index, const Fragment& fragment, const RangeSet& damaged) const;
  // Throws if the input has changed, and reports it if it may have.
  void check_input(std::uint64_t index, const ItemReader& reader) const;
  // Throws if the input may have failed to supply the bytes that it lent.
  void check_loan(std::uint64_t index, const ItemReader& reader, const Loan& loan) const;
  void close_output(std::uint64_t index, Writer& writer) const;
};

// For an output that does not hold what this pass expects, from this byte on.
Error mismatch_error(const Pass& pass, std::uint64_t index, std::uint64_t at);
// The same where two ranks wrote side by side.
Error seam_error(const Pass& pass, std::uint64_t index, std::uint64_t at);

// Works, within a step of the team, until the time is up or the team is stopping. Returns true if no work is
// left.
using Round = std::function<bool(std::uint64_t until_ns)>;

// How many threads a rank uses for work outside the pipeline, if the user leaves it at `usual`.
unsigned threads_for(const RunningJob& job, unsigned usual);

// Calls `action` for each number below `count`. The first `ranks` take the numbers in turn, and the threads
// of each share its own.
Round in_turn(Team& team, unsigned ranks, unsigned threads, std::uint64_t count,
              std::function<void(std::uint64_t number)> action);

// Does this rank's share of a pass's small files: whole, on the CPU. The readers share `items` by size and
// number.
Round small_item_rounds(const Pass& pass, const std::vector<std::uint64_t>& items);

// Where two ranks' shares meet, two hosts may write to one page, or to one larger block of a cache. A network
// file system with loose caching can let the second write undo the first, and report nothing. So once all
// ranks have closed the output, each reads back the bytes around the ends of its shares, and compares them
// with what OpenSSL makes of the input.
void check_seams(const Pass& pass, const std::vector<Share>& written);

}  // namespace aes_cluster
