#pragma once

#include "io/job_lock.hpp"
#include "io/metadata.hpp"
#include "message/destination.hpp"

namespace aes_cluster {

// An output under its temporary name: all that a rank has to know to write in it.
struct PartialOutput {
  std::string name;  // the one that it will get, by which errors call it
  std::string path;
  std::shared_ptr<const LockWatcher> lock;
  bool in_order = false;  // its file system takes each file only from its start to its end
  bool durable = true;
  bool holds_plaintext = false;

  [[nodiscard]] std::string describe() const;
  // Throws if this rank does not find it.
  static PartialOutput from_description(std::string_view description);

  // Opens a store with these flags and this maker.
  using StoreOpener = std::function<std::unique_ptr<Store>(int flags, const StoreMaker& maker)>;
  // Does what a request asks with the store.
  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request, WrittenFile written,
                                             const StoreOpener& open_store) const;
  // Checks a finished file's size, sets its metadata and closes it.
  void finish_file(File file, std::uint64_t size, Metadata metadata, bool sync) const;
};

}  // namespace aes_cluster
