#pragma once

#include <mutex>

#include "job/work_list.hpp"
#include "mpi/team.hpp"

namespace aes_cluster {

// What a rank has to tell rank 0 about its items. The members that report are thread-safe.
class ItemReports {
 public:
  void written(std::uint64_t index, Range units);
  void done(std::uint64_t index, const std::string& header) { add(Kind::done, index, header); }
  void damaged(std::uint64_t index, const RangeSet& chunks) { add(Kind::damaged, index, chunks); }
  void doubtful(std::uint64_t index) { add(Kind::doubtful, index); }
  void failed(std::uint64_t index, const Error& error) { add(Kind::failed, index, error); }
  // The error is about what an earlier job wrote, so the item may start again.
  void disproved(std::uint64_t index, const Error& error) { add(Kind::disproved, index, error); }

  // Collective. Brings rank 0's list up to date with what every rank has reported since the last call.
  void collect(Team& team, WorkList& work);

 private:
  enum class Kind : std::uint8_t { written, done, damaged, doubtful, failed, disproved };

  template <class... T>
  void add(const T&... values) {
    const std::lock_guard lock(mutex_);
    reports_.add(values...);
  }
  static void apply(Deserializer& report, WorkList& work);

  std::mutex mutex_;
  Serializer reports_;
  std::map<std::uint64_t, RangeSet> written_;
};

}  // namespace aes_cluster
