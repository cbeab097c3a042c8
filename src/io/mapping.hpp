#pragma once

#include "core/range.hpp"
#include "io/file.hpp"

namespace aes_cluster {

// A range of a file, mapped into memory so that huge pages can serve. Thread-safe.
//
// Touching a page that the file cannot supply, because it has shrunk or its disk has failed, would end the
// process with SIGBUS. Here the access goes on in blank memory instead, and the mapping is no longer intact.
// So whoever has used the bytes must ask `intact` afterwards.
class Mapping {
 public:
  enum class Use { read, write };

  // If the file cannot be mapped, the mapping is not intact from the start.
  Mapping(const File& file, Range range, Use use);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] bool intact() const;

  // The rest are for a mapping that was made, and take ranges of the file that lie within it.

  [[nodiscard]] Bytes bytes(Range range) const;
  // Brings in the pages that hold the range. False if that fails, whatever the cause.
  [[nodiscard]] bool populate(Range range) const;
  // Those pages stay in the page cache, and stop counting as this process's memory.
  void release(Range range) const;

  struct Watch;

 private:
  [[nodiscard]] int advise(Range range, int advice) const;

  Use use_;
  Range range_;     // widened to whole huge pages
  void* reserved_;  // a little more address space than the range, so that the mapping can be aligned
  std::uint8_t* address_ = nullptr;
  Watch* watch_ = nullptr;  // null if the mapping was not made
};

}  // namespace aes_cluster
