#pragma once

#include <condition_variable>
#include <mutex>

#include "format/plan.hpp"
#include "io/file.hpp"
#include "io/store.hpp"
#include "mpi/team.hpp"
#include "pipeline/ends.hpp"

namespace aes_cluster {

// Makes the Error for a difference at this offset of the store.
using DifferenceError = std::function<Error(std::uint64_t offset)>;

class NullSink final : public Sink {
 public:
  void put(const Fragment& /*fragment*/, ConstBytes /*bytes*/, const RangeSet& /*damaged*/) override {}
};

// Writes each fragment in its place, and remembers which it has written.
class StoreSink final : public Sink {
 public:
  // With `refusal`, the store may hold some of these bytes already, and must hold no others: different
  // plaintext under the same keystream would reveal both.
  StoreSink(Trace& trace, Store* store, DifferenceError refusal)
      : trace_(trace), store_(store), refusal_(std::move(refusal)) {}

  void put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged) override;
  [[nodiscard]] const RangeSet& written() const { return written_; }

 private:
  Trace& trace_;
  Store* store_;
  DifferenceError refusal_;
  std::mutex mutex_;
  RangeSet written_;  // units
};

// Throws unless the store holds just these bytes. Damaged fragments are left to DamageFilter.
class CompareSink final : public Sink {
 public:
  CompareSink(Trace& trace, Store* store, std::uint64_t size, DifferenceError error)
      : trace_(trace), store_(store), size_(size), error_(std::move(error)) {}

  void put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged) override;

 private:
  Trace& trace_;
  Store* store_;
  std::uint64_t size_;
  DifferenceError error_;
};

// Writes the fragments in order. Each lane waits its turn, holding its own buffer.
class StreamSink final : public Sink {
 public:
  StreamSink(Team& team, const File* stream, std::uint64_t start)
      : team_(team), stream_(stream), position_(start) {}

  void put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged) override;

 private:
  Team& team_;
  const File* stream_;
  std::mutex mutex_;
  std::condition_variable turn_;
  std::uint64_t position_;
};

// Stands before another sink. It fails the job at the first damaged chunk or, if `tolerant`, adds them to
// `found`.
class DamageFilter final : public Sink {
 public:
  DamageFilter(Sink& next, std::string name, bool tolerant, RangeSet& found)
      : next_(next), name_(std::move(name)), tolerant_(tolerant), found_(found) {}

  void put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged) override;

 private:
  Sink& next_;
  std::string name_;
  bool tolerant_;
  std::mutex mutex_;
  RangeSet& found_;
};

// Names the first of a fragment's damaged chunks.
Error damage_error(std::string_view name, const Fragment& fragment, const RangeSet& damaged);

// The first offset at which the store differs from `expected`. If `blanks_match`, what was never written does
// not count.
std::optional<std::uint64_t> first_difference(Store& store, std::uint64_t offset, ConstBytes expected,
                                              bool blanks_match);

}  // namespace aes_cluster
