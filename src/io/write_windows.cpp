#include "io/write_windows.hpp"

#include <sys/mman.h>

#include <atomic>

#include "core/host_buffer.hpp"
#include "io/file_system.hpp"
#include "io/mapping.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t window_bytes = gib;  // page tables last until their window is unmapped
constexpr std::size_t kept_windows = 4;
constexpr int collapse = 25;  // MADV_COLLAPSE, from Linux 6.1, which older C libraries lack

// Calls `action` for each piece of a range that lies in one window, with that window's start.
template <class Action>
void for_each_piece(Range range, const Action& action) {
  for (std::uint64_t start = range.begin / window_bytes * window_bytes; start < range.end;
       start += window_bytes)
    action(start, overlap(range, {start, start + window_bytes}));
}

}  // namespace

// One stretch of a file, mapped for writing. Thread-safe.
class WriteWindows::Window {
 public:
  Window(const File& file, std::uint64_t start)
      : mapping_(file, {start, start + window_bytes}, Mapping::Use::write),
        huge_end_(is_in_memory(file) ? size_of(file.status()) / huge_page_bytes : 0) {}

  void prepare(Range range) {
    if (!mapping_.intact()) return;
    make_huge_pages(range);
    mapping_.release(widened(range, huge_page_bytes));
  }

  // Returns false if the bytes may not all have arrived, whatever the cause.
  [[nodiscard]] bool copy_in(Range range, ConstBytes bytes) {
    if (!mapping_.intact()) return false;
    make_huge_pages(range);
    const bool populated = mapping_.populate(range);
    if (populated) std::ranges::copy(bytes, mapping_.bytes(range).begin());
    mapping_.release(range);
    return populated && mapping_.intact();
  }

 private:
  // The last goes first, because the thread with the bytes before these is probably making the first.
  void make_huge_pages(Range range) {
    const std::uint64_t end = std::min(divide_up(range.end, huge_page_bytes), huge_end_);
    for (std::uint64_t index = end; index-- > range.begin / huge_page_bytes;)
      std::call_once(asked_for_.at(index % asked_for_.size()), [&] { make_huge_page(index); });
  }

  // Threads that add small pages to one tmpfs file wait for each other. Most sites leave tmpfs without huge
  // pages, but Linux makes one on request, out of a range that has at least one page. Small pages serve if it
  // does not.
  void make_huge_page(std::uint64_t index) {
    if (huge_pages_refused_) return;
    const Range page{index * huge_page_bytes, (index + 1) * huge_page_bytes};
    const bool made = mapping_.populate({page.begin, page.begin + 1}) &&
                      madvise(mapping_.bytes(page).data(), huge_page_bytes, collapse) == 0;
    // A failure for want of memory is slow, so it is not repeated in this window.
    if (!made && errno != EAGAIN) huge_pages_refused_ = true;
  }

  Mapping mapping_;
  std::uint64_t huge_end_;  // how many huge pages the file may have: none on a disk, and none past its end
  std::array<std::once_flag, window_bytes / huge_page_bytes> asked_for_;
  std::atomic<bool> huge_pages_refused_ = false;
};

void WriteWindows::prepare(Range range) {
  for_each_piece(range, [&](std::uint64_t start, Range piece) { window_at(start)->prepare(piece); });
}

void WriteWindows::write(std::uint64_t offset, ConstBytes bytes) {
  for_each_piece({offset, offset + bytes.size()}, [&](std::uint64_t start, Range piece) {
    const ConstBytes own = bytes.subspan(piece.begin - offset, piece.size());
    if (!window_at(start)->copy_in(piece, own)) file_.write_at(piece.begin, own);
  });
}

std::shared_ptr<WriteWindows::Window> WriteWindows::window_at(std::uint64_t start) {
  std::shared_ptr<Window> oldest;  // it is unmapped after the lock is released
  const std::lock_guard lock(mutex_);
  if (const auto found = windows_.find(start); found != windows_.end()) return found->second;
  if (windows_.size() == kept_windows) oldest = std::move(windows_.extract(windows_.begin()).mapped());
  auto window = std::make_shared<Window>(file_, start);
  return windows_[start] = std::move(window);
}

}  // namespace aes_cluster
