#pragma once

#include "io/job_lock.hpp"
#include "io/metadata.hpp"
#include "message/destination.hpp"

namespace aes_cluster {

// An output under its temporary name: all that a rank has to know to write in it.
struct PartialOutput {
  std::string name;  // the one that it will get, by which errors call it
  std::string path;
  LockWatcher lock;
  bool in_order = false;      // its file system takes each file only from its start to its end
  bool ignores_case = false;  // that file system does
  bool durable = true;
  bool holds_plaintext = false;
  timespec written_at{0, UTIME_OMIT};  // the time that ciphertext gets

  std::uint64_t size = unbounded;  // of a message, with its header, unless that is known only at the end
  std::uint64_t part_chunks = 0;   // of a message in parts
  bool adds_to_published = false;  // a tree has its name already

  static auto fields(auto& self) {
    return std::tie(self.name, self.path, self.lock, self.in_order, self.ignores_case, self.durable,
                    self.holds_plaintext, self.written_at, self.size, self.part_chunks,
                    self.adds_to_published);
  }

  // Opens a store with these flags and this maker.
  using StoreOpener = std::function<std::unique_ptr<Store>(int flags, const StoreMaker& maker)>;
  // Does what a request asks with the store.
  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request, WrittenFile written,
                                             const StoreOpener& open_store) const;
  // Checks a finished file's size, sets its metadata and closes it.
  void finish_file(File file, std::uint64_t written, Metadata metadata, bool sync) const;
};

}  // namespace aes_cluster
