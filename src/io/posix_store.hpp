#pragma once

#include <memory>

#include "io/file.hpp"
#include "io/store.hpp"

namespace aes_cluster {

// One open file, reached through pread and pwrite. Other ways to reach a file derive from it.
class PosixStore : public Store {
 public:
  // `durable` says that a sync will follow, so the disk may as well start at once.
  PosixStore(File file, bool durable) : file_(std::move(file)), durable_(durable) {}

  void read(std::uint64_t offset, Bytes bytes) override { file_.read_at(offset, bytes); }

  void write(std::uint64_t offset, ConstBytes bytes) override {
    file_.write_at(offset, bytes);
    written(offset, bytes.size());
  }

  void sync() override { file_.sync(); }
  void close() override { file_.close(); }

  [[nodiscard]] const File& file() const { return file_; }

 protected:
  void written(std::uint64_t offset, std::uint64_t size) const {
    if (durable_) file_.start_sync(offset, size);
  }

 private:
  File file_;
  bool durable_;
};

// Makes a Store of an open file. Each way of reading or writing has one of these.
using StoreMaker = std::function<std::unique_ptr<PosixStore>(File)>;

inline StoreMaker posix_maker(bool durable = false) {
  return [durable](File file) { return std::make_unique<PosixStore>(std::move(file), durable); };
}

}  // namespace aes_cluster
