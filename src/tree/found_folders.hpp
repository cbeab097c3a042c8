#pragma once

#include "io/folder.hpp"
#include "io/staging.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// The folders that a job finds in the tree that it adds to. It may have to open them to their owner, and then
// gives them their permissions back. A record beside the tree lets the next job do that if this one is
// killed, and tell them from the folders that this one created.
class FoundFolders {
 public:
  // Reads the record of a killed job on this output, if there is one.
  FoundFolders(const WorkList& work, const JobKey& key, const Path& output);

  void add(std::uint64_t index, const FileStatus& status);
  [[nodiscard]] bool contains(std::uint64_t index) const { return found_.contains(index); }
  void save(Staging& staging) const;
  // A folder also keeps its time, if that was the original's.
  void close(const Folder& tree, bool syncs) const;

 private:
  const WorkList& work_;
  const JobKey& key_;
  std::map<std::string, Entry> recorded_;  // by path; one that the killed job was to create is `missing`
  std::map<std::uint64_t, Entry> found_;
};

}  // namespace aes_cluster
