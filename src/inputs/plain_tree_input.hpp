#pragma once

#include "inputs/input.hpp"
#include "tree/scan.hpp"

namespace aes_cluster {

// A directory tree that is to be encrypted file by file.
class PlainTreeInput final : public Input {
 public:
  explicit PlainTreeInput(const InputRequest& request)
      : spec_(request.spec), own_{request.key_file, request.output} {}

  void open(ProtectedPaths& paths) override;
  WorkList list(const JobKey& key, Console& console) override;
  void conclude(WorkList& work) override { find_later_changes(*root_, work, !spec_.files_from.empty()); }

  [[nodiscard]] std::string describe() const override;
  bool join(const std::string& description) override;

  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) override;
  [[nodiscard]] std::vector<const Entry*> plain_files(const WorkList& work) const override;

  // For a pack of the tree, in place of `list`.
  WorkList scan(EntryMaker& entries) { return scan_tree(*root_, std::move(selection_), own_, entries); }
  [[nodiscard]] const Folder& root() const { return *root_; }

 private:
  const InputSpec& spec_;
  OwnPaths own_;
  std::optional<Folder> root_;
  Selection selection_;
  std::uint64_t listed_ = 0;  // an output may add entries after these
};

}  // namespace aes_cluster
