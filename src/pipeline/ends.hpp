#pragma once

#include <optional>

#include "format/plan.hpp"

namespace aes_cluster {

// The two ends of the pipeline. Every lane calls them at once.

class Source {
 public:
  virtual ~Source() = default;
  // Reads the next fragment into `buffer`; nothing when none is left.
  virtual std::optional<Fragment> next(unsigned lane, Bytes buffer) = 0;
};

class Sink {
 public:
  virtual ~Sink() = default;
  // `bytes` belong at fragment.output. The chunks in `damaged` failed to open, and are zeros.
  virtual void put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged) = 0;
};

}  // namespace aes_cluster
