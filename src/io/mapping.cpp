#include "io/mapping.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

#include "core/host_buffer.hpp"

namespace aes_cluster {

// What the signal handler knows of a mapping. It can take no lock, so these lie in a fixed table.
struct Mapping::Watch {
  std::atomic<std::uintptr_t> begin = 0;
  std::atomic<std::uintptr_t> end = 0;  // zero while the entry is free
  std::atomic<bool> spoiled = false;
};

namespace {

// Older C libraries lack these two, which came with Linux 5.14.
constexpr int populate_read = 22;   // MADV_POPULATE_READ
constexpr int populate_write = 23;  // MADV_POPULATE_WRITE

std::array<Mapping::Watch, 1024> watches;

// Returns false if the address is in no mapping of ours.
bool blank_out(std::uint8_t* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  for (Mapping::Watch& watch : watches) {
    // The end is read twice, in case the entry passes to another mapping meanwhile.
    const std::uintptr_t end = watch.end;
    if (number >= end || number < watch.begin || watch.end != end) continue;
    watch.spoiled = true;  // before any other thread can meet the blank memory
    return mmap(address - number % huge_page_bytes, huge_page_bytes, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
  return false;
}

// What a caller of the library had set for the signal. It gets the faults that are not ours.
struct sigaction earlier_action {};
std::atomic<bool> has_earlier_action = false;

void on_bus_error(int signal, siginfo_t* about, void* /*context*/) {
  const bool is_fault = about->si_code > 0;  // and was not sent by a process
  if (is_fault && blank_out(static_cast<std::uint8_t*>(about->si_addr))) return;
  // Only once, since that handler may pass the signal back here.
  if (!has_earlier_action.exchange(false) || sigaction(signal, &earlier_action, nullptr) != 0) {
    static_cast<void>(std::signal(signal, SIG_DFL));
  } else if (is_fault) {
    return;  // the access is repeated, and faults again
  }
  static_cast<void>(std::raise(signal));
}

// Returns null if the table is full, or the signal cannot be caught.
Mapping::Watch* start_watching(const std::uint8_t* address, std::size_t size) {
  struct sigaction action {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  struct sigaction before {};
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (sigaction(SIGBUS, &action, &before) != 0) return nullptr;
  if (before.sa_sigaction != on_bus_error && before.sa_handler != SIG_IGN) {
    earlier_action = before;
    has_earlier_action = true;
  }
  for (Mapping::Watch& watch : watches) {
    if (watch.end != 0) continue;
    watch.spoiled = false;
    watch.begin = reinterpret_cast<std::uintptr_t>(address);
    watch.end = watch.begin + size;
    return &watch;
  }
  return nullptr;
}

}  // namespace

Mapping::Mapping(const File& file, Range range, Use use)
    : use_(use),
      range_(widened(range, huge_page_bytes)),
      reserved_(
          mmap(nullptr, range_.size() + huge_page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (reserved_ == MAP_FAILED) return;
  void* aligned = reserved_;
  std::size_t room = range_.size() + huge_page_bytes;
  void* const mapped = mmap(std::align(huge_page_bytes, range_.size(), aligned, room), range_.size(),
                            use == Use::write ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED | MAP_FIXED,
                            file.descriptor(), narrow<off_t>(range_.begin));
  if (mapped == MAP_FAILED) return;
  address_ = static_cast<std::uint8_t*>(mapped);
  // Only advice. Writes get large folios where there are any. Reads get read-ahead, and Linux is spared the
  // work of marking each page as recently used.
  static_cast<void>(advise(range_, use == Use::write ? MADV_HUGEPAGE : MADV_SEQUENTIAL));
  watch_ = start_watching(address_, range_.size());
}

Mapping::~Mapping() {
  if (watch_ != nullptr) watch_->end = 0;
  if (reserved_ != MAP_FAILED) munmap(reserved_, range_.size() + huge_page_bytes);
}

bool Mapping::intact() const { return watch_ != nullptr && !watch_->spoiled; }

Bytes Mapping::bytes(Range range) const { return {address_ + (range.begin - range_.begin), range.size()}; }

bool Mapping::populate(Range range) const {
  return advise(range, use_ == Use::write ? populate_write : populate_read) == 0;
}

// If this fails, the pages count as the process's until the mapping ends, and no data is at stake.
void Mapping::release(Range range) const { static_cast<void>(advise(range, MADV_DONTNEED)); }

int Mapping::advise(Range range, int advice) const {
  const Bytes pages = bytes(widened(range, page_bytes()));
  return madvise(pages.data(), pages.size(), advice);
}

}  // namespace aes_cluster
