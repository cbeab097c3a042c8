#pragma once

#include <optional>

#include "core/loan.hpp"
#include "core/trace.hpp"
#include "engine/submission.hpp"
#include "format/plan.hpp"

namespace aes_cluster {

// The two ends of the pipeline. Every lane calls them at once.

// What a lane asks of a source.
struct FragmentRequest {
  unsigned lane = 0;
  std::uint64_t most_units = 1;
  Bytes buffer;              // begins at a page boundary, and has a page to spare
  bool takes_loans = false;  // the input may be lent instead of read into the buffer
  Pinner pinner{};           // for what is lent
};

// A fragment that has been read. Direct I/O needs its bytes at the same place within a page of memory as
// within a page of their file, so they need not begin at the start of a buffer.
struct LoadedFragment {
  Fragment fragment;
  std::size_t input_offset = 0;   // where the input begins in its buffer
  std::size_t output_offset = 0;  // how far past a page boundary the sink would like its bytes to begin
  std::unique_ptr<Loan> loan{};   // if there is one, it holds the input and the buffer does not
  bool verdicts_only = false;     // the sink asks only which chunks are damaged
  // For the library, whose plaintext may be in GPU memory: these take the place of the lane's buffers.
  std::optional<Located<ConstBytes>> input{};
  std::optional<Located<Bytes>> output{};
  unsigned lane = 0;
  // For a plan that expands. No engine gets the task: this fills its output, in host memory, and returns the
  // chunks that are lost.
  std::function<RangeSet(Bytes output, Trace* trace)> expand{};
};

class Source {
 public:
  virtual ~Source() = default;
  // Reads or lends the next fragment. Returns nothing when none is left.
  virtual std::optional<LoadedFragment> next(const FragmentRequest& request) = 0;
  // The engine has failed on a lent fragment, perhaps because its bytes changed before they were checked. If
  // the input has changed, this fails it and returns true. Otherwise the engine's error stands.
  virtual bool fail_if_changed(const LoadedFragment& loaded) = 0;
};

class Sink {
 public:
  virtual ~Sink() = default;
  // `bytes` belong at fragment.output. The chunks in `damaged` failed to open, and are zeros.
  virtual void put(const LoadedFragment& loaded, ConstBytes bytes, const RangeSet& damaged) = 0;
};

}  // namespace aes_cluster
