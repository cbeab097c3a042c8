#pragma once

#include "job/inputs/tree_input.hpp"

namespace aes_cluster {

// A directory tree that is to be encrypted.
class PlainTreeInput final : public TreeInput {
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

 private:
  [[nodiscard]] Error key_inside_error(std::string_view key) const;
  void add_new_names(WorkList& work, const std::vector<std::uint64_t>& folders) const;

  Path key_file_;
  Selection selection_;
};

}  // namespace aes_cluster
