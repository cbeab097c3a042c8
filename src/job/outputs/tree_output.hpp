#pragma once

#include "io/folder.hpp"
#include "job/outputs/staged_output.hpp"

namespace aes_cluster {

// What encrypted and decrypted trees have in common as outputs.
//
// A job with failures publishes the rest of its tree, and --resume completes that. The new files are written
// to a partial tree all the same, and move into the published one at the end. So the partial tree never holds
// anything that was once published, and removing it can lose nothing.
class TreeOutput : public StagedOutput {
 public:
  explicit TreeOutput(const OutputContext& context) : StagedOutput(context, true) {}

  void claim(ProtectedPaths& paths) override;
  [[nodiscard]] bool has_unfinished_job() const override {
    return link_status_of(spec_.path) || StagedOutput::has_unfinished_job();
  }
  void prepare() override;
  [[nodiscard]] std::string describe() const override;
  bool join(const std::string& description) override;
  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override;
  void finish(std::uint64_t index) override;
  void sync() override;
  [[nodiscard]] std::string name_of(std::uint64_t index) const override {
    return spec_.path / work_.output_path(index);
  }
  void restart(std::uint64_t index, const Error& error) override;
  void publish(const std::optional<Error>& damage) override;

 protected:
  // Whether the folder that has the output's name may be one to complete, as far as can be told without the
  // key.
  [[nodiscard]] virtual bool may_complete() const = 0;
  // Whether the options ask to add to such a folder.
  [[nodiscard]] virtual bool is_asked_to_add() const { return spec_.resume; }
  // Marks in the list what the published tree holds. Returns false if this job is not to add to that tree.
  virtual bool mark_published_items() = 0;
  [[nodiscard]] virtual bool is_published(std::uint64_t index) const { return work_.items[index].published; }
  // A published file has failed its proof. Returns the item's failure, or nothing if it may be replaced.
  [[nodiscard]] virtual std::optional<Error> refusal_to_replace(std::uint64_t index,
                                                                const Error& error) const = 0;
  // Adds what the tree needs besides its files, and publishes it or moves it into the published one.
  virtual void assemble() = 0;

  // Called for each folder that finish_folders has given its permissions.
  virtual void finish_folder(std::uint64_t /*index*/, const File& /*folder*/) {}

  [[nodiscard]] Metadata metadata_of(const Entry& entry) const;
  // Gives the folders for which `is_wanted` holds their permissions and times, and syncs the tree.
  void finish_folders(const Folder& tree, const std::deque<Entry>& entries,
                      const std::function<bool(std::uint64_t index)>& is_wanted);
  // What the published tree has under an item's name. A name that the file system cannot have gives nothing.
  [[nodiscard]] std::optional<FileStatus> published_status_of(std::uint64_t index) const;
  // Whether a job on this output was stopped or killed, perhaps after it had published.
  [[nodiscard]] bool found_leftovers() const { return staging_ && staging_->found_leftovers(); }

  std::optional<Folder> partial_tree_;
  std::optional<Folder> published_tree_;  // only if it is being completed
  std::vector<std::string> salvaged_;     // files of the partial tree that belong to no entry, and stay
  bool syncs_each_ = false;

 private:
  class WholeFileWriter;

  [[nodiscard]] Error name_taken_error() const;
  bool take_over_partial_tree();
  void open_partial_tree();
  void make_folders(bool resumed);
  void remove_unwanted_files() const;
  [[nodiscard]] std::unique_ptr<Writer> open_file(const WriteRequest& request);
  [[nodiscard]] File open_written(std::uint64_t index, int flags) const;
  [[nodiscard]] File create_file(std::uint64_t index, int flags) const;
};

}  // namespace aes_cluster
