#pragma once

#include <set>

#include "format/entry_maker.hpp"
#include "job/inputs/tree_input.hpp"

namespace aes_cluster {

// A directory tree that is to be encrypted.
class PlainTreeInput : public TreeInput {
 public:
  // The tree must not hold the key in use; `key_file` is empty for the usual one.
  PlainTreeInput(InputSpec spec, Path key_file)
      : TreeInput(std::move(spec)), key_file_(std::move(key_file)) {}

  void open(ProtectedPaths& paths) override;
  WorkList list(const JobKey& key, Console& console) override;
  // Finds the files that were written, and the folders that gained names, after their turn.
  void conclude(WorkList& work) override;
  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) override {
    return read_plain_file(root_->open(work.entry(index).path, O_RDONLY), work.entry(index), maker);
  }
  [[nodiscard]] std::string name_of(const WorkList& work, std::uint64_t index) const override {
    return root_->name_of(work.entry(index).path);
  }
  [[nodiscard]] std::vector<const Entry*> plain_files(const WorkList& work) const override;

 protected:
  // Walks the tree. It opens no file.
  WorkList list_entries(EntryMaker& entries);

 private:
  void add_new_names(WorkList& work, const std::set<std::uint64_t>& folders) const;

  Path key_file_;
  Selection selection_;
  std::uint64_t listed_ = 0;  // an output may add entries after these
};

}  // namespace aes_cluster
