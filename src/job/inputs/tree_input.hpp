#pragma once

#include "io/folder.hpp"
#include "job/inputs/input.hpp"

namespace aes_cluster {

// What plain and encrypted trees have in common as inputs.
class TreeInput : public Input {
 public:
  explicit TreeInput(InputSpec spec) : spec_(std::move(spec)) {}

  void open(ProtectedPaths& paths) override;
  [[nodiscard]] std::string describe() const override;
  bool join(const std::string& description) override;

 protected:
  InputSpec spec_;
  std::optional<Folder> root_;
};

// One rank's description of a folder, and whether another rank's folder is that same one.
std::string describe_folder(const Folder& folder);
bool is_described_by(const Folder& folder, const std::string& description);

// These read one file of a tree, and hold it to its entry.
std::unique_ptr<ItemReader> read_plain_file(File file, const Entry& entry, const StoreMaker& maker);
// With `any_size`, what a short file lacks reads as zeros.
std::unique_ptr<ItemReader> read_encrypted_file(File file, const Entry& entry, const StoreMaker& maker,
                                                bool any_size);

// Whether an encrypted file starts with its entry's header.
bool has_header_of(const File& file, const Entry& entry);

}  // namespace aes_cluster
