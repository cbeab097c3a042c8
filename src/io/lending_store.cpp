#include "io/lending_store.hpp"

#include <atomic>
#include <map>
#include <mutex>

#include "core/host_buffer.hpp"
#include "io/file_system.hpp"
#include "io/mapping.hpp"

namespace aes_cluster {
namespace {

// Making and ending a mapping holds up the process's other threads, so loans share large ones. Page tables
// last until their mapping ends, so one that no recent loan has used is given up.
constexpr std::uint64_t lent_window_bytes = gib;
constexpr std::uint64_t recent_loans = 256;

// A mapping that loans share. Thread-safe.
//
// Linux may map a whole huge page around the bytes that were asked for. So pages are released a huge page at
// a time, when the last loan within it ends.
class Window {
 public:
  Window(const File& file, Range range)
      : mapping_(file, range, Mapping::Use::read),
        first_(range.begin / huge_page_bytes),
        loans_(widened(range, huge_page_bytes).size() / huge_page_bytes) {}

  [[nodiscard]] const Mapping& mapping() const { return mapping_; }

  void begin_loan(Range range) {
    for (const std::uint64_t end : ends_of(range)) ++loans_[end - first_];
  }

  // The loans of one window do not overlap, so only the huge pages at the two ends can be shared.
  void end_loan(Range range) {
    const auto [first, last] = ends_of(range);
    const bool keeps_first = --loans_[first - first_] != 0;
    const bool keeps_last = --loans_[last - first_] != 0;
    const std::uint64_t begin = keeps_first && first != last ? first + 1 : first;
    const std::uint64_t end = keeps_last ? last : last + 1;
    if (begin < end) mapping_.release({begin * huge_page_bytes, end * huge_page_bytes});
  }

 private:
  static std::array<std::uint64_t, 2> ends_of(Range range) {
    return {range.begin / huge_page_bytes, (range.end - 1) / huge_page_bytes};
  }

  Mapping mapping_;
  std::uint64_t first_;                       // the number in the file of the window's first huge page
  std::vector<std::atomic<unsigned>> loans_;  // for each huge page, how many ends of loans lie in it
};

class MappedLoan final : public Loan {
 public:
  MappedLoan(const File& file, std::shared_ptr<Window> window, Range range)
      : file_(file), window_(std::move(window)), range_(range) {
    window_->begin_loan(range_);
  }
  MappedLoan(const MappedLoan&) = delete;
  MappedLoan& operator=(const MappedLoan&) = delete;
  ~MappedLoan() override {
    pin_.reset();
    window_->end_loan(range_);
  }

  [[nodiscard]] bool pin(const Pinner& pinner) {
    pin_ = pinner(window_->mapping().bytes(widened(range_, page_bytes())));
    return pin_ != nullptr;
  }

  [[nodiscard]] ConstBytes bytes() const override { return window_->mapping().bytes(range_); }
  // Where a file is cut within a page, the rest of that page reads as zeros with no fault.
  [[nodiscard]] bool intact() const override {
    return window_->mapping().intact() && size_of(file_.status()) >= range_.end;
  }

 private:
  const File& file_;
  std::shared_ptr<Window> window_;
  Range range_;
  Pin pin_;
};

class LendingStore final : public PosixStore {
 public:
  LendingStore(File opened, std::uint64_t size) : PosixStore(std::move(opened), false), size_(size) {}

  [[nodiscard]] std::unique_ptr<Loan> lend(Range range, const Pinner& pinner) override {
    if (range.empty() || range.end > size_ || (pinner && pins_refused_)) return nullptr;
    // Neighbouring loans share a page, which CUDA will pin twice only under two addresses.
    const bool shares = !pinner && range.begin / lent_window_bytes == (range.end - 1) / lent_window_bytes;
    const std::shared_ptr<Window> window =
        shares ? window_at(range.begin / lent_window_bytes) : std::make_shared<Window>(file(), range);
    if (!window->mapping().intact()) return nullptr;
    auto loan = std::make_unique<MappedLoan>(file(), window, range);
    if (!window->mapping().populate(range)) return nullptr;
    if (!pinner || loan->pin(pinner)) return loan;
    pins_refused_ = true;
    return nullptr;
  }

 private:
  struct Kept {
    std::shared_ptr<Window> window;
    std::uint64_t last_loan = 0;
  };

  std::shared_ptr<Window> window_at(std::uint64_t index) {
    std::vector<std::shared_ptr<Window>> unused;  // they are unmapped after the lock is released
    const std::lock_guard lock(mutex_);
    Kept& kept = windows_[index];
    kept.last_loan = ++loans_;
    if (kept.window) return kept.window;
    kept.window = std::make_shared<Window>(
        file(), overlap({index * lent_window_bytes, (index + 1) * lent_window_bytes}, {0, size_}));
    for (auto entry = windows_.begin(); entry != windows_.end();) {
      const auto other = entry++;
      if (loans_ - other->second.last_loan > recent_loans)
        unused.push_back(std::move(windows_.extract(other).mapped().window));
    }
    return kept.window;
  }

  std::uint64_t size_;
  std::atomic<bool> pins_refused_ = false;
  std::mutex mutex_;
  std::uint64_t loans_ = 0;
  std::map<std::uint64_t, Kept> windows_;  // by their numbers in the file
};

}  // namespace

std::unique_ptr<PosixStore> make_lending_store(File file) {
  if (!can_map_for_free(file)) return posix_maker()(std::move(file));
  const std::uint64_t size = size_of(file.status());
  return std::make_unique<LendingStore>(std::move(file), size);
}

}  // namespace aes_cluster
