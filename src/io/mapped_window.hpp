#pragma once

#include <atomic>
#include <mutex>

#include "core/range.hpp"
#include "io/file.hpp"

namespace aes_cluster {

// One stretch of a file, mapped for writing. Thread-safe.
class MappedWindow {
 public:
  static constexpr std::uint64_t size = gib;  // page tables last until their window is unmapped

  // Maps the file from `start`, a multiple of `size`. If that fails, so does every copy.
  MappedWindow(const File& file, std::uint64_t start);
  MappedWindow(const MappedWindow&) = delete;
  MappedWindow& operator=(const MappedWindow&) = delete;
  ~MappedWindow();

  // `offset` counts from the window's start. Returns false if the bytes may not all have arrived, whatever
  // the cause. catch_bus_errors must have been called.
  [[nodiscard]] bool copy_in(std::uint64_t offset, ConstBytes bytes);

 private:
  static constexpr std::uint64_t huge_page_bytes = 2 * mib;

  void make_huge_page(std::uint64_t index);

  std::uint64_t huge_pages_;  // how many to ask for: none on a disk, and none that would pass the file's end
  void* reserved_;            // a little more address space than `size`, so that the window can be aligned
  std::uint8_t* address_ = nullptr;
  std::array<std::once_flag, size / huge_page_bytes> asked_for_huge_page_;
  std::atomic<bool> huge_pages_refused_ = false;
};

// Makes a SIGBUS during MappedWindow::copy_in fail that copy, rather than end the process. False if it
// cannot.
[[nodiscard]] bool catch_bus_errors();

}  // namespace aes_cluster
