#pragma once

#include "io/folder.hpp"
#include "message/partial_output.hpp"
#include "tree/name_collisions.hpp"

namespace aes_cluster {

// Where the files of an encrypted or a decrypted tree are written.
//
// A job with failures publishes the rest of its tree, and --resume completes that. The new files are written
// to a partial tree all the same, and move into the published one at the end. So the partial tree never holds
// anything that was once published, and removing it can lose nothing.
class PartialTree final : public Destination {
 public:
  // The partial tree must exist, and the list must outlive this.
  PartialTree(PartialOutput partial, const WorkList& work);

  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override;
  [[nodiscard]] std::unique_ptr<ItemReader> read_back(std::uint64_t index, std::string_view header,
                                                      const StoreMaker& maker) override;
  [[nodiscard]] std::unique_ptr<ItemReader> read_unfinished(std::uint64_t index,
                                                            const StoreMaker& maker) override;
  void cut(std::uint64_t index, std::uint64_t size) override;
  void finish(std::uint64_t index) override;
  void sync() override;
  [[nodiscard]] std::string name_of(std::uint64_t index) const override {
    return Path(partial_.name) / path_of(index);
  }

  // The rest are for rank 0.
  [[nodiscard]] const Folder& folder() const { return folder_; }
  [[nodiscard]] const std::optional<Folder>& published() const { return published_; }
  [[nodiscard]] OutputNames names() const { return names_; }
  [[nodiscard]] std::string path_of(std::uint64_t index) const { return names_.path_of(work_.entry(index)); }
  [[nodiscard]] Metadata metadata_of(const Entry& entry) const;
  // Whether each file needs a sync of its own.
  [[nodiscard]] bool syncs_each() const { return syncs_each_; }

 private:
  class WholeFileWriter;

  [[nodiscard]] std::unique_ptr<Writer> open_file(const WriteRequest& request);
  [[nodiscard]] File open_written(std::uint64_t index, int flags) const;
  [[nodiscard]] File create_file(std::uint64_t index, int flags) const;
  [[nodiscard]] std::uint64_t size_of_output(std::uint64_t index) const;

  PartialOutput partial_;
  const WorkList& work_;
  OutputNames names_;
  Folder folder_;
  std::optional<Folder> published_;  // only if it is being added to
  bool syncs_each_;
};

}  // namespace aes_cluster
