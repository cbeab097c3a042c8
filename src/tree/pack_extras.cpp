#include "tree/pack_extras.hpp"

#include <fmt/core.h>

namespace aes_cluster {

void PackExtras::restore(std::uint64_t index, const File& file) {
  const FileAttributes* const attributes = work_.attributes_of(index);
  if (attributes == nullptr) return;
  const std::optional<Error> refusal = restore_attributes(file, *attributes, work_.entry(index).group);
  if (refusal && refusals_++ == 0) first_refusal_ = refusal;
}

void PackExtras::warn(const Folder& tree, Console& console) const {
  if (first_refusal_) {
    console.warn(fmt::format("warning: {}; {} without some attributes or ACLs, so keep the pack",
                             first_refusal_->what(),
                             refusals_ == 1 ? "it is" : fmt::format("it and {} more are", refusals_ - 1)));
  }
  // A file system that takes root's rights away refuses every owner alike, so one file tells.
  for (std::uint64_t i = 0; work_.extras.gives_owners && i < work_.size(); ++i) {
    const Entry& entry = work_.entry(i);
    if (!work_.is_wanted(i, EntryKind::file) || work_.items[i].is_published() || entry.owner == 0) continue;
    try {
      if (const auto status = tree.status_of(entry.path); !status || status->st_uid == entry.owner) return;
    } catch (const Error&) {
      return;  // its folder shuts us out, so it has its owner
    }
    return console.warn(
        fmt::format("warning: {}: could not be given to its owner, so owners are not restored",
                    tree.name_of(entry.path)));
  }
}

}  // namespace aes_cluster
