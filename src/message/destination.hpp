#pragma once

#include "io/stores.hpp"
#include "io/writers.hpp"
#include "message/item_reader.hpp"

namespace aes_cluster {

// Why an item's output is opened.
enum class Access {
  create_whole,  // a small file, which is written in one piece and finished when it is closed
  create,
  write,      // it has been created already
  rewrite,    // a stopped job may have written here, and what it wrote must equal the new bytes
  compare,    // it must hold these bytes already
  read_back,  // the same, but read from the storage and not from this host's cache
};

struct WriteRequest {
  std::uint64_t index;
  Access access;
  const Stores& stores;
  DifferenceError mismatch;
  // Unless this is 0, the output is compressed as it is written, and will have no more bytes than this.
  std::uint64_t most_bytes = 0;

  [[nodiscard]] bool only_reads() const { return access == Access::compare || access == Access::read_back; }
};

// Where the bytes of a job's items go. Each rank that touches the files has one, and may call it from any
// thread. This base class drops them, which is all that verify needs when it has no original.
class Destination {
 public:
  virtual ~Destination() = default;

  // Returns null if the bytes are not wanted.
  [[nodiscard]] virtual std::unique_ptr<Writer> open(const WriteRequest& /*request*/) { return nullptr; }
  // Opens what has been written of an encrypted item, so that it can be authenticated. It must have this
  // header.
  [[nodiscard]] virtual std::unique_ptr<ItemReader> read_back(std::uint64_t /*index*/,
                                                              std::string_view /*header*/,
                                                              const StoreMaker& /*maker*/) {
    throw std::logic_error("this output cannot be read back");
  }
  // Opens what has been written of an item that is being compressed, whatever it is. The rest reads as zeros.
  [[nodiscard]] virtual std::unique_ptr<ItemReader> read_unfinished(std::uint64_t /*index*/,
                                                                    const StoreMaker& /*maker*/) {
    throw std::logic_error("this output cannot be read back");
  }
  // Called on one rank, when all have closed such an item. It removes whatever lies after these bytes.
  virtual void cut(std::uint64_t /*index*/, std::uint64_t /*size*/) {}

  // Called on one rank, when all ranks have written and closed a large item.
  virtual void finish(std::uint64_t /*index*/) {}
  // Makes the items that this rank has finished durable.
  virtual void sync() {}

  [[nodiscard]] virtual std::string name_of(std::uint64_t /*index*/) const { return ""; }
  // Of an original that is compared with: what another rank must find under its path.
  [[nodiscard]] virtual std::string describe() const { return ""; }
};

}  // namespace aes_cluster
