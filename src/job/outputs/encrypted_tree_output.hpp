#pragma once

#include "job/outputs/tree_output.hpp"

namespace aes_cluster {

// A tree of .enc files, with its manifest.
class EncryptedTreeOutput : public TreeOutput {
 public:
  using TreeOutput::TreeOutput;

  void prepare() override;
  [[nodiscard]] std::unique_ptr<ItemReader> open_as_input(std::uint64_t index,
                                                          const StoreMaker& maker) override;

 protected:
  // Marks in the list what the published manifest has.
  virtual void mark_published_entries(Manifest& published);
  // Whether a new file for this item may take the place of what lies under its name.
  [[nodiscard]] virtual bool may_replace(std::uint64_t /*index*/) const { return spec_.force; }
  // Whether the next manifest leaves the entry out, so that it is deleted.
  [[nodiscard]] virtual bool is_deleted(std::uint64_t /*index*/) const { return false; }
  [[nodiscard]] std::optional<Error> refusal_to_replace(std::uint64_t index,
                                                        const Error& error) const override;
  void assemble() override;

  // For an entry that an earlier job could not encrypt, and that the input still has.
  void mark_missing_entry(std::uint64_t index, const Entry& published);
  // Carries an entry over into the next manifest, unread.
  void carry_over(Entry entry);
  [[nodiscard]] std::string input_name(const Entry& entry) const;

  std::map<std::uint64_t, Entry>
      published_entries_;  // as the published manifest has them, by their place in the list
  bool may_lack_unlisted_paths_ = false;

 private:
  [[nodiscard]] bool may_complete() const override;
  [[nodiscard]] bool is_published(std::uint64_t index) const override {
    return published_entries_.contains(index);
  }
  bool mark_published_items() override;
  void mark_published_entry(std::uint64_t index, const Entry& published);
  void keep_without_original(const Entry& entry);
  [[nodiscard]] Error changed_since_error(const Entry& entry) const;
  [[nodiscard]] Error both_gone_error(std::uint64_t index) const;
  [[nodiscard]] Manifest read_checked(const File& file) const;
  [[nodiscard]] Manifest final_manifest() const;
  void read_back(const Path& manifest, const std::string& sealed) const;
  void move_in(const Folder& partial, const Manifest& manifest);
  [[nodiscard]] std::optional<Manifest> finish_interrupted_move();
};

}  // namespace aes_cluster
