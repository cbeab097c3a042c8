#pragma once

#include <mutex>
#include <set>
#include <tuple>

#include "mpi/team.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// The two sides of a unit whose bytes two ranks write.
enum class Half : std::uint8_t { first, second };

// What rank 0 has heard, besides how far each item has come. All of it goes by the items' numbers.
struct Findings {
  std::map<std::uint64_t, RangeSet> damaged;  // the chunks that failed to open
  std::map<std::uint64_t, Error> disproofs;   // why each disproved item failed its proof
  std::set<std::uint64_t> doubtful;  // what was read may have changed without a trace, so it is read again
  // Those of the damaged chunks that the storage could not give, by the error's message, which names the
  // file.
  std::map<std::string, RangeSet> unreadable;
  std::map<std::string, Error> flaws;  // damage that has cost no data, by its message
};

// What a rank has to tell rank 0 about its items. The members that report are thread-safe.
class ItemReports {
 public:
  void written(std::uint64_t index, Range units);
  // The unit counts as written only once rank 0 has collected both of its halves.
  void half_written(std::uint64_t index, std::uint64_t unit, Half half) {
    add(Kind::half_written, index, unit, half);
  }
  void done(std::uint64_t index, const std::string& header) { add(Kind::done, index, header); }
  // The item's message is compressed, and has a stream of this size.
  void compressed(std::uint64_t index, std::uint64_t stream_bytes) {
    add(Kind::compressed, index, stream_bytes);
  }
  void flawed(std::uint64_t index, const Error& flaw) { add(Kind::flawed, index, flaw); }
  void damaged(std::uint64_t index, const RangeSet& chunks) { add(Kind::damaged, index, chunks); }
  void unreadable(std::uint64_t index, std::uint64_t chunk, const Error& cause) {
    add(Kind::unreadable, index, std::string(cause.what()), chunk);
  }
  void doubtful(std::uint64_t index) { add(Kind::doubtful, index); }
  void failed(std::uint64_t index, const Error& error) { add(Kind::failed, index, error); }
  // The error is about what an earlier job wrote, so the item may start again.
  void disproved(std::uint64_t index, const Error& error) { add(Kind::disproved, index, error); }

  // Collective. Brings rank 0's list up to date with what every rank has reported since the last call.
  void collect(Team& team, WorkList& work);
  // A half that an earlier pass left must not complete one of the next, which may write to a new file.
  void begin_pass() { lone_halves_.clear(); }

  Findings findings;

 private:
  enum class Kind : std::uint8_t {
    written,
    half_written,
    done,
    compressed,
    flawed,
    damaged,
    unreadable,
    doubtful,
    failed,
    disproved
  };

  template <class... T>
  void add(const T&... values) {
    const std::lock_guard lock(mutex_);
    reports_.add(values...);
  }
  void apply(Deserializer& report, WorkList& work);
  // Returns whether the unit's other half has come already.
  bool completes_unit(std::uint64_t index, std::uint64_t unit, Half half);

  std::mutex mutex_;
  Serializer reports_;
  std::map<std::uint64_t, RangeSet> written_;
  std::set<std::tuple<std::uint64_t, std::uint64_t, Half>> lone_halves_;  // on rank 0: item, unit and half
};

}  // namespace aes_cluster
