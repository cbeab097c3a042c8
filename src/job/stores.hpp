#pragma once

#include "job/spec.hpp"

namespace aes_cluster {

// Chooses how this rank reads and writes the files that it has opened. Every way to do so is listed here.
class Stores {
 public:
  struct ForWriting {
    int flags = O_WRONLY;  // with which to open the file
    StoreMaker maker;
  };

  // Plain pread and pwrite.
  Stores() = default;
  // `spec` has the transport that was chosen. `durable` says that a sync will follow the writes.
  Stores(StorageSpec spec, bool durable, unsigned threads, const Communicator& communicator)
      : spec_(spec), durable_(durable), threads_(threads), communicator_(&communicator) {}

  [[nodiscard]] StoreMaker for_reading() const { return by_transport(false); }
  // `size` is the file's if it has been set before the writes, and otherwise 0.
  [[nodiscard]] ForWriting for_writing(const File& folder, std::uint64_t size, bool reads_too) const;

 private:
  [[nodiscard]] StoreMaker by_transport(bool durable) const;

  StorageSpec spec_{Transport::posix, WriteMode::pwrite};
  bool durable_ = false;
  unsigned threads_ = 1;
  const Communicator* communicator_ = nullptr;
};

}  // namespace aes_cluster
