#pragma once

#include <memory>

#include "io/file.hpp"
#include "io/store.hpp"

namespace aes_cluster {

// Makes an open file a Store, through pread and pwrite or through MPI-IO.
using StoreMaker = std::function<std::unique_ptr<Store>(File)>;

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

 protected:
  [[nodiscard]] const File& file() const { return file_; }

  void written(std::uint64_t offset, std::uint64_t size) const {
    if (durable_) file_.start_sync(offset, size);
  }

 private:
  File file_;
  bool durable_;
};

}  // namespace aes_cluster
