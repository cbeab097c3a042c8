#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/range.hpp"
#include "io/file.hpp"

namespace aes_cluster {

// Maps a file for writing, a few stretches at a time. Thread-safe.
class WriteWindows {
 public:
  // The file is open for reading and writing, has its final size, and outlives this.
  explicit WriteWindows(const File& file) : file_(file) {}

  // Wherever the mapping fails, for want of space for one, pwrite takes over and either succeeds or names the
  // cause.
  void write(std::uint64_t offset, ConstBytes bytes);
  // On tmpfs, makes the huge pages that a range lies in, for a write by other means. It may do nothing.
  void prepare(Range range);

 private:
  class Window;

  std::shared_ptr<Window> window_at(std::uint64_t start);

  const File& file_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Window>> windows_;  // by their starts
};

}  // namespace aes_cluster
