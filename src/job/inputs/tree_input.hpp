#pragma once

#include "io/file_version.hpp"
#include "io/folder.hpp"
#include "job/inputs/input.hpp"

namespace aes_cluster {

// What plain and encrypted trees have in common as inputs.
class TreeInput : public Input {
 public:
  explicit TreeInput(InputSpec spec) : spec_(std::move(spec)) {}

  void open(ProtectedPaths& paths) override {
    root_.emplace(spec_.path);
    paths.add(spec_.path, "the input");
  }
  FirstHeader first_header() override { return FirstHeader::of(spec_.path); }
  [[nodiscard]] std::string describe() const override { return FileIdentity::of(root_->file()).text(); }
  bool join(const std::string& description) override {
    return FileIdentity::of(root_.emplace(spec_.path).file()).matches(description);
  }

 protected:
  InputSpec spec_;
  std::optional<Folder> root_;
};

// These read one file of a tree, and hold it to its entry.
std::unique_ptr<ItemReader> read_plain_file(File file, const Entry& entry, const StoreMaker& maker);
// With `any_size`, what a short file lacks reads as zeros.
std::unique_ptr<ItemReader> read_encrypted_file(File file, const Entry& entry, std::string_view header,
                                                const StoreMaker& maker, bool any_size);

}  // namespace aes_cluster
