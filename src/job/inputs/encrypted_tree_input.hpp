#pragma once

#include "job/inputs/tree_input.hpp"

namespace aes_cluster {

// A tree that is to be decrypted or verified. Its manifest says what it should hold.
class EncryptedTreeInput final : public TreeInput {
 public:
  EncryptedTreeInput(InputSpec spec, Operation operation)
      : TreeInput(std::move(spec)), verifying_(operation == Operation::verify) {}

  WorkList list(const JobKey& key, Console& console) override;
  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) override {
    const Entry& entry = work.entry(index);
    return read_encrypted_file(root_->open(entry.encrypted_path(), O_RDONLY), entry, maker, verifying_);
  }
  [[nodiscard]] std::string name_of(const WorkList& work, std::uint64_t index) const override {
    return root_->name_of(work.entry(index).encrypted_path());
  }

 private:
  void select(WorkList& work) const;

  bool verifying_;
};

}  // namespace aes_cluster
