#include "io/mapped_store.hpp"

#include <map>

#include "io/file_system.hpp"
#include "io/mapped_window.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t kept_windows = 4;

class MappedStore final : public PosixStore {
 public:
  MappedStore(File opened, bool durable) : PosixStore(std::move(opened), durable) {
    if (!catch_bus_errors()) throw file_error(file().name(), "map it");
    reserve_blocks(file());  // a page fault that must also find a block is three times as slow
  }

  void write(std::uint64_t offset, ConstBytes bytes) override {
    for (std::uint64_t done = 0; done < bytes.size();) {
      const std::uint64_t at = offset + done;
      const std::uint64_t within = at % MappedWindow::size;
      const ConstBytes piece =
          bytes.subspan(done, std::min(bytes.size() - done, MappedWindow::size - within));
      if (!window_at(at - within)->copy_in(within, piece)) file().write_at(at, piece);
      done += piece.size();
    }
    written(offset, bytes.size());
  }

  void close() override {
    windows_.clear();
    PosixStore::close();
  }

 private:
  std::shared_ptr<MappedWindow> window_at(std::uint64_t start) {
    std::shared_ptr<MappedWindow> oldest;  // it is unmapped after the lock is released
    const std::lock_guard lock(mutex_);
    if (const auto found = windows_.find(start); found != windows_.end()) return found->second;
    if (windows_.size() == kept_windows) oldest = std::move(windows_.extract(windows_.begin()).mapped());
    auto window = std::make_shared<MappedWindow>(file(), start);
    return windows_[start] = std::move(window);
  }

  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<MappedWindow>> windows_;  // by their starts
};

}  // namespace

std::unique_ptr<PosixStore> make_mapped_store(File file, bool durable) {
  return std::make_unique<MappedStore>(std::move(file), durable);
}

}  // namespace aes_cluster
