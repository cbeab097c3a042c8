#pragma once

#include <mutex>

#include "format/plan.hpp"
#include "io/file.hpp"
#include "io/store.hpp"
#include "mpi/team.hpp"
#include "pipeline/ends.hpp"
#include "pipeline/schedule.hpp"

namespace aes_cluster {

class NullSource final : public Source {
 public:
  std::optional<Fragment> next(unsigned /*lane*/, Bytes /*buffer*/) override { return std::nullopt; }
};

// Some units of a message of known length.
class PlannedSource final : public Source {
 public:
  // `store` may be null where there are no units. `readers` ranks number their fragments in turn.
  PlannedSource(Team& team, const Plan& plan, Store* store, Schedule& schedule, int readers)
      : team_(team), plan_(plan), store_(store), schedule_(schedule), readers_(narrow<unsigned>(readers)) {}

  std::optional<Fragment> next(unsigned lane, Bytes buffer) override;

 private:
  Team& team_;
  const Plan& plan_;
  Store* store_;
  Schedule& schedule_;
  unsigned readers_;
  std::atomic<std::uint64_t> count_{0};
};

// A pipe, after its header. The plan's input_bytes grow as it is read.
class StreamSource final : public Source {
 public:
  StreamSource(Team& team, Plan& plan, const File* stream, std::uint64_t fragment_units)
      : team_(team), plan_(plan), stream_(stream), fragment_units_(fragment_units) {}

  std::optional<Fragment> next(unsigned lane, Bytes buffer) override;

 private:
  Team& team_;
  Plan& plan_;
  const File* stream_;  // null on the ranks that do not read
  std::uint64_t fragment_units_;
  std::mutex mutex_;
  std::uint64_t count_ = 0;
  bool ended_ = false;
};

// Reads until `buffer` is full or the pipe ends, unless the team halts or stops first.
std::size_t read_stream(Team& team, const File& stream, Bytes buffer);

}  // namespace aes_cluster
