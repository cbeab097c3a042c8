#include <fmt/core.h>

#include "job/inputs/strangers_tree.hpp"
#include "job/inputs/tree_input.hpp"
#include "job/tree_differences.hpp"

namespace aes_cluster {
namespace {

constexpr const char* complete_it =
    "complete the encrypted tree with encrypt --resume, or rekey --resume if that made it";

// A tree that is to be decrypted, verified or rekeyed. Its manifest says what it should hold.
class EncryptedTreeInput final : public TreeInput {
 public:
  EncryptedTreeInput(InputSpec spec, Operation operation)
      : TreeInput(std::move(spec)), verifying_(operation == Operation::verify) {}

  WorkList list(const JobKey& key, Console& console) override {
    WorkList work;
    work.direction = Direction::decrypt;
    work.name = spec_.path;
    const File manifest = open_manifest(spec_.path);
    work.manifest = read_tree_manifest(*root_, manifest, key);
    if (may_be_a_strangers(*root_, key) && !verifying_) disarm(work.manifest, *root_, console);
    work.manifest_header = first_bytes(manifest, key.format->header_bytes());
    work.items.resize(work.manifest.entries.size());
    select(work);
    for (const TreeDifference& found : find_differences(*root_, TreeSide::encrypted, work)) {
      const bool is_file = found.index && work.entry(*found.index).kind == EntryKind::file;
      // The manifest is all that it takes to restore a folder, and a stray file spoils no other.
      const bool dropped_folder = !is_file && found.error.kind() == ErrorKind::missing;
      if (dropped_folder || (!is_file && !verifying_)) {
        console.warn(fmt::format("warning: {}", found.error.what()));
      } else if (is_file &&
                 !(verifying_ && found.only_size && is_worth_searching(work.entry(*found.index)))) {
        work.fail(*found.index, found.error);
      } else {
        work.failures.push_back(found.error);  // a file of the wrong size is still searched for other damage
      }
    }
    return work;
  }

  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) override {
    const Entry& entry = work.entry(index);
    return read_encrypted_file(root_->open(entry.encrypted_path(), O_RDONLY), entry, work.input_header(index),
                               maker, verifying_);
  }
  [[nodiscard]] std::string name_of(const WorkList& work, std::uint64_t index) const override {
    return root_->name_of(work.entry(index).encrypted_path());
  }

 private:
  // What a short file lacks is searched as zeros, and a manifest may claim any size.
  [[nodiscard]] bool is_worth_searching(const Entry& entry) const {
    constexpr std::uint64_t small_bytes = 16 * mib;
    const auto status = root_->status_of(entry.encrypted_path());
    return status && entry.encrypted_size() <= 2 * size_of(*status) + small_bytes;
  }

  void select(WorkList& work) const {
    if (!spec_.files_from.empty()) {
      const Path plain_root =
          !spec_.against.empty() ? spec_.against : Path(folder_of(spec_.path / "")).replace_extension();
      work.selection = Selection::read(
          spec_.files_from, plain_root,
          [index = work.index_by_path()](const std::string& path) { return index.contains(path); });
    }
    for (std::uint64_t i = 0; i < work.size(); ++i) {
      const Entry& entry = work.entry(i);
      work.selection.mark_found(entry.path);
      if (!work.selection.includes(entry.path)) {
        work.items[i].state = Item::State::skipped;
      } else if (entry.kind == EntryKind::missing) {
        work.fail(i, {ErrorKind::missing, root_->name_of(entry.path), "is missing: it could not be encrypted",
                      complete_it});
      }
    }
    const char* const correct_it = "list the names that the files had before encryption, one on each line";
    for (const Error& error : work.selection.unfound_errors(spec_.path, "the manifest", correct_it))
      work.failures.push_back(error);
    if (!work.manifest.complete && work.selection.everything() && work.failures.empty())
      work.failures.emplace_back(ErrorKind::incomplete, work.name,
                                 "is incomplete: the job that encrypted it had failures", complete_it);
  }

  bool verifying_;
};

}  // namespace

std::unique_ptr<Input> make_encrypted_tree_input(const JobSpec& spec) {
  return std::make_unique<EncryptedTreeInput>(spec.input, spec.operation);
}

}  // namespace aes_cluster
