#pragma once

#include "io/staging.hpp"
#include "job/outputs/envelope_output.hpp"

namespace aes_cluster {

// An output that is written under a temporary name, and takes its own only when it is whole. Files, parts and
// trees all get their lock, their checkpoints, their envelope and their resuming from here.
class StagedOutput : public Output {
 public:
  StagedOutput(const OutputContext& context, bool as_folder)
      : context_(context),
        spec_(context.spec.output),
        work_(context.work),
        as_folder_(as_folder),
        envelope_(context, as_folder) {}

  [[nodiscard]] OutputTraits traits() const override;
  [[nodiscard]] bool has_unfinished_job() const override;
  [[nodiscard]] Path envelope_path() const override { return envelope_.path(); }
  [[nodiscard]] std::string describe() const override;
  bool join(const std::string& description) override;
  [[nodiscard]] std::string name_of(std::uint64_t /*index*/) const override { return spec_.target(); }
  void checkpoint() override;
  void discard() override {
    if (staging_) staging_->discard();
  }

 protected:
  // Takes the lock, and finds out what the folder can do. A dry run does neither, and has no `staging_`.
  void stage(const ProtectedPaths& paths);
  // The same for one message, which may take any of the names in `targets`.
  void stage_message(const ProtectedPaths& paths, const std::vector<Path>& targets);
  // Throws if `target` would have to be replaced, and its folder cannot do that.
  void check_can_replace(const Path& target) const;

  // These set `partial_`. The first returns false unless --resume finds a stopped job. After the second, the
  // caller creates the partial output.
  bool take_over_stopped_job();
  void start_afresh();
  // Removes what a killed job left, unless --resume could still use it.
  void clear_useless_leftovers();

  // A job that has recipients cannot be resumed without this.
  void save_key_record();

  // Opens a store with these flags and this maker.
  using StoreOpener = std::function<std::unique_ptr<Store>(int flags, const StoreMaker& maker)>;
  // Does what a request asks with the store.
  [[nodiscard]] std::unique_ptr<Writer> open_writer(const WriteRequest& request, WrittenFile written,
                                                    const StoreOpener& open_store) const;

  // The store holds the one message that the job has written.
  [[nodiscard]] std::unique_ptr<ItemReader> read_message(std::unique_ptr<Store> store) const;

  // Checks a finished file's size, sets its metadata and closes it.
  void finish_file(File file, std::uint64_t size, Metadata metadata, bool sync) const;
  // Publishes one message, and releases the lock.
  void publish_message(const Path& target, bool replace);

  OutputContext context_;
  const OutputSpec& spec_;
  WorkList& work_;
  bool as_folder_;
  EnvelopeOutput envelope_;
  std::optional<Staging> staging_;  // on rank 0
  std::string partial_;
  bool in_order_ = false;
  std::optional<LockWatcher> lock_;

 private:
  bool has_saved_key_ = false;
};

}  // namespace aes_cluster
