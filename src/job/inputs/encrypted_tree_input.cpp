#include <fmt/core.h>

#include "job/inputs/listed_entries.hpp"
#include "job/inputs/strangers_tree.hpp"
#include "job/inputs/tree_input.hpp"
#include "job/tree_differences.hpp"

namespace aes_cluster {
namespace {

// A tree that is to be decrypted, verified or rekeyed. Its manifest says what it should hold.
class EncryptedTreeInput final : public TreeInput {
 public:
  EncryptedTreeInput(InputSpec spec, Operation operation)
      : TreeInput(std::move(spec)), verifying_(operation == Operation::verify) {}

  FirstHeader first_header() override { return first_header_of_tree(*root_, spec_); }

  WorkList list(const JobKey& key, Console& console) override {
    WorkList work = list_encrypted_tree(*root_, spec_, key, console);
    if (may_be_a_strangers(spec_.path, key) && !verifying_) disarm(work, console);
    select_entries(work, spec_);
    for (const TreeDifference& found : find_differences(*root_, TreeSide::encrypted, work)) {
      const bool is_file = found.index && work.entry(*found.index).kind == EntryKind::file;
      // The manifest is all that it takes to restore a folder, and a stray file spoils no other.
      const bool dropped_folder = !is_file && found.error.kind() == ErrorKind::missing;
      if (dropped_folder || (!is_file && !verifying_)) {
        console.warn(fmt::format("warning: {}", found.error.what()));
      } else if (is_file &&
                 !(takes_any_size() && found.only_size && is_worth_searching(work.entry(*found.index)))) {
        work.fail(*found.index, found.error);
      } else {
        work.failures.push_back(found.error);  // a file of the wrong size is still searched for other damage
      }
    }
    if (spec_.salvage) check_headers(work, *key.format, console);
    return work;
  }

  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) override {
    const Entry& entry = work.entry(index);
    // Every chunk is bound to the header that the manifest has, so salvaging can do without the file's own.
    return read_encrypted_file(root_->open(entry.encrypted_path(), O_RDONLY), entry,
                               spec_.salvage ? "" : work.input_header(index), maker, takes_any_size());
  }
  [[nodiscard]] std::string name_of(const WorkList& work, std::uint64_t index) const override {
    return root_->name_of(work.entry(index).encrypted_path());
  }

 private:
  [[nodiscard]] bool takes_any_size() const { return verifying_ || spec_.salvage; }

  // What a short file lacks is searched as zeros, and a manifest may claim any size.
  [[nodiscard]] bool is_worth_searching(const Entry& entry) const {
    constexpr std::uint64_t small_bytes = 16 * mib;
    const auto status = root_->status_of(entry.encrypted_path());
    return status && entry.encrypted_size() <= 2 * size_of(*status) + small_bytes;
  }

  // A header that fits the key is not damaged, and the manifest's copy would make zeros of a sound file.
  void check_headers(WorkList& work, const Format& format, Console& console) const {
    for (std::uint64_t i = 0; i < work.size(); ++i) {
      try {
        if (!work.is_waiting_file(i)) continue;
        const Entry& entry = work.entry(i);
        const std::string header =
            first_bytes(root_->open(entry.encrypted_path(), O_RDONLY), entry.data.size());
        if (header == entry.data) continue;
        if (format.recognises(header)) {
          throw Error(ErrorKind::differs, name_of(work, i),
                      "is another file, or another version, than the manifest lists",
                      "decrypt it alone, and see what it holds");
        }
        console.warn(fmt::format("warning: {}: its header is damaged, so the manifest's copy serves",
                                 name_of(work, i)));
      } catch (const Error& error) {
        work.fail(i, error);
      }
    }
  }

  bool verifying_;
};

}  // namespace

std::unique_ptr<Input> make_encrypted_tree_input(const JobSpec& spec) {
  return std::make_unique<EncryptedTreeInput>(spec.input, spec.operation);
}

}  // namespace aes_cluster
