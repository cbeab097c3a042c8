#pragma once

#include <optional>

#include "format/plan.hpp"

namespace aes_cluster {

// The two ends of the pipeline. Every lane calls them at once.

// A fragment that has been read. Direct I/O needs its bytes at the same place within a page of memory as
// within a page of their file, so they need not begin at the start of a buffer.
struct LoadedFragment {
  Fragment fragment;
  std::size_t input_offset = 0;   // where the input begins in its buffer
  std::size_t output_offset = 0;  // how far past a page boundary the sink would like its bytes to begin
};

class Source {
 public:
  virtual ~Source() = default;
  // Reads the next fragment into `buffer`, which begins at a page boundary and has a page to spare. Returns
  // nothing when none is left.
  virtual std::optional<LoadedFragment> next(unsigned lane, Bytes buffer) = 0;
};

class Sink {
 public:
  virtual ~Sink() = default;
  // `bytes` belong at fragment.output. The chunks in `damaged` failed to open, and are zeros.
  virtual void put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged) = 0;
};

}  // namespace aes_cluster
