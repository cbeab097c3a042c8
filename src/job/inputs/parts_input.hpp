#pragma once

#include "format/part_layout.hpp"
#include "job/inputs/file_input.hpp"

namespace aes_cluster {

// A folder of parts, read as the one file that they join to. What a part lacks reads as zeros.
class PartsInput final : public FileInput {
 public:
  using FileInput::FileInput;

  void open(ProtectedPaths& paths) override;
  [[nodiscard]] std::string describe() const override;
  bool join(const std::string& description) override;
  [[nodiscard]] std::unique_ptr<Store> open_store(const StoreMaker& maker) const override;

 private:
  [[nodiscard]] Snapshot examine() const override;
  [[nodiscard]] Path first_file() const override { return spec_.path / part_name(0); }
  void measure(WorkList& work, Console& console) override;

  PartEnds ends_;
  bool has_gaps_ = false;
};

}  // namespace aes_cluster
