#include "io/mapped_store.hpp"

#include <sys/mman.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>

#include "core/host_buffer.hpp"
#include "io/file_system.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t window_bytes = gib;  // page tables last until their window is unmapped
constexpr std::size_t kept_windows = 4;
constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which C libraries before 2022 lack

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

class MappedStore final : public PosixStore {
 public:
  MappedStore(File opened, bool durable) : PosixStore(std::move(opened), durable) {
    if (std::signal(SIGBUS, on_bus_error) == SIG_ERR) throw file_error(file().name(), "map it");
    reserve_blocks(file());  // a page fault that must also find a block is three times as slow
  }

  void write(std::uint64_t offset, ConstBytes bytes) override {
    for (std::uint64_t done = 0; done < bytes.size();) {
      const std::uint64_t at = offset + done;
      const ConstBytes piece =
          bytes.subspan(done, std::min(bytes.size() - done, window_bytes - at % window_bytes));
      if (!copy_in(at, piece)) file().write_at(at, piece);
      done += piece.size();
    }
    written(offset, bytes.size());
  }

  void close() override {
    windows_.clear();
    PosixStore::close();
  }

 private:
  using Window = std::shared_ptr<std::uint8_t>;

  bool copy_in(std::uint64_t offset, ConstBytes bytes) {
    const Window window = window_at(offset / window_bytes);
    if (!window) return false;
    std::uint8_t* const to = window.get() + offset % window_bytes;
    std::uint8_t* const pages = to - offset % page_bytes();
    const std::size_t length = offset % page_bytes() + bytes.size();
    const bool copied = madvise(pages, length, populate_write) == 0 && copy_unless_bus_error(to, bytes);
    // The pages stay dirty in the page cache, and stop counting as this process's memory.
    return madvise(pages, length, MADV_DONTNEED) == 0 && copied;
  }

  Window window_at(std::uint64_t index) {
    const std::lock_guard lock(mutex_);
    if (const auto found = windows_.find(index); found != windows_.end()) return found->second;
    void* const address = mmap(nullptr, window_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file().descriptor(),
                               narrow<off_t>(index * window_bytes));
    if (address == MAP_FAILED) return nullptr;
    static_cast<void>(madvise(address, window_bytes, MADV_HUGEPAGE));  // advice, where there are large folios
    if (windows_.size() == kept_windows) windows_.erase(windows_.begin());
    return windows_[index] =
               Window(static_cast<std::uint8_t*>(address), [](void* start) { munmap(start, window_bytes); });
  }

  std::mutex mutex_;
  std::map<std::uint64_t, Window> windows_;
};

}  // namespace

std::unique_ptr<PosixStore> make_mapped_store(File file, bool durable) {
  return std::make_unique<MappedStore>(std::move(file), durable);
}

}  // namespace aes_cluster
