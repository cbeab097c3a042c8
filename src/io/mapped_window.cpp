#include "io/mapped_window.hpp"

#include <sys/mman.h>

#include <csetjmp>
#include <csignal>
#include <cstring>

#include "core/host_buffer.hpp"
#include "io/file_system.hpp"

namespace aes_cluster {
namespace {

// Older C libraries lack these two.
constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, from Linux 5.14
constexpr int collapse = 25;        // MADV_COLLAPSE, from Linux 6.1

// Only the signal handler reads it, so without `volatile` the compiler would remove the stores.
thread_local sigjmp_buf* volatile copy_in_progress = nullptr;

void on_bus_error(int signal) {
  if (copy_in_progress != nullptr) siglongjmp(*copy_in_progress, 1);
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

// A page that was populated can still be written back, dropped, and then fail to be read in again. The copy
// meets that as SIGBUS.
bool copy_unless_bus_error(std::uint8_t* to, ConstBytes from) {
  sigjmp_buf escape;
  const bool copying = sigsetjmp(escape, 1) == 0;
  copy_in_progress = &escape;
  std::atomic_signal_fence(std::memory_order_seq_cst);  // the copy must stay between the two stores
  if (copying) std::memcpy(to, from.data(), from.size());
  std::atomic_signal_fence(std::memory_order_seq_cst);
  copy_in_progress = nullptr;
  return copying;
}

}  // namespace

bool catch_bus_errors() { return std::signal(SIGBUS, on_bus_error) != SIG_ERR; }

MappedWindow::MappedWindow(const File& file, std::uint64_t start)
    : huge_pages_(is_in_memory(file)
                      ? overlap({start, start + size}, {0, size_of(file.status())}).size() / huge_page_bytes
                      : 0),
      reserved_(mmap(nullptr, size + huge_page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (reserved_ == MAP_FAILED) return;
  void* aligned = reserved_;
  std::size_t room = size + huge_page_bytes;
  void* const mapped = mmap(std::align(huge_page_bytes, size, aligned, room), size, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_FIXED, file.descriptor(), narrow<off_t>(start));
  if (mapped == MAP_FAILED) return;
  address_ = static_cast<std::uint8_t*>(mapped);
  static_cast<void>(madvise(address_, size, MADV_HUGEPAGE));  // advice, where there are large folios
}

MappedWindow::~MappedWindow() {
  if (reserved_ != MAP_FAILED) munmap(reserved_, size + huge_page_bytes);
}

bool MappedWindow::copy_in(std::uint64_t offset, ConstBytes bytes) {
  if (address_ == nullptr) return false;
  // The last goes first, because the thread with the bytes before these is probably making the first.
  const std::uint64_t end = std::min(divide_up(offset + bytes.size(), huge_page_bytes), huge_pages_);
  for (std::uint64_t index = end; index-- > offset / huge_page_bytes;)
    std::call_once(asked_for_huge_page_.at(index), [&] { make_huge_page(index); });

  std::uint8_t* const to = address_ + offset;
  std::uint8_t* const pages = to - offset % page_bytes();
  const std::size_t length = offset % page_bytes() + bytes.size();
  const bool copied = madvise(pages, length, populate_write) == 0 && copy_unless_bus_error(to, bytes);
  // The pages stay dirty in the page cache, and stop counting as this process's memory.
  return madvise(pages, length, MADV_DONTNEED) == 0 && copied;
}

// Threads that add small pages to one tmpfs file wait for each other. Most sites leave tmpfs without huge
// pages, but Linux makes one on request, out of a range that has at least one page. Small pages serve if it
// does not.
void MappedWindow::make_huge_page(std::uint64_t index) {
  if (huge_pages_refused_) return;
  std::uint8_t* const page = address_ + index * huge_page_bytes;
  const bool made =
      madvise(page, page_bytes(), populate_write) == 0 && madvise(page, huge_page_bytes, collapse) == 0;
  // A failure for want of memory is slow, so it is not repeated in this window.
  if (!made && errno != EAGAIN) huge_pages_refused_ = true;
}

}  // namespace aes_cluster
