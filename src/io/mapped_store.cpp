#include "io/mapped_store.hpp"

#include "io/file_system.hpp"
#include "io/write_windows.hpp"

namespace aes_cluster {
namespace {

class MappedStore final : public PosixStore {
 public:
  MappedStore(File opened, bool durable) : PosixStore(std::move(opened), durable), windows_(file()) {
    reserve_blocks(file());  // a page fault that must also find a block is three times as slow
  }

  void write(std::uint64_t offset, ConstBytes bytes) override {
    windows_.value().write(offset, bytes);
    written(offset, bytes.size());
  }

  void close() override {
    windows_.reset();
    PosixStore::close();
  }

 private:
  std::optional<WriteWindows> windows_;
};

}  // namespace

std::unique_ptr<PosixStore> make_mapped_store(File file, bool durable) {
  return std::make_unique<MappedStore>(std::move(file), durable);
}

}  // namespace aes_cluster
