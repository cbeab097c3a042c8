#include "inputs/plain_tree_input.hpp"

#include "format/plain_file.hpp"
#include "keys/key_source.hpp"

namespace aes_cluster {
namespace {

// One file is enough to tell, since an encrypted tree or a folder of parts holds nothing else.
void warn_of_ciphertext(const WorkList& work, const Folder& root, const Format& format,
                        Console& console) try {
  for (const Entry& entry : work.manifest.entries) {
    if (entry.kind != EntryKind::file || !(entry.path.ends_with(".enc") || entry.path.ends_with("000000")))
      continue;
    const std::string start = first_bytes(root.open(entry.path, O_RDONLY), format.header_bytes());
    return warn_if_encrypted_already(root.name_of(entry.path), start, format, console);
  }
} catch (const Error&) {
  return;  // its failure is reported when its turn comes
}

}  // namespace

void PlainTreeInput::open(ProtectedPaths& paths) {
  root_.emplace(spec_.path).follow_links(spec_.follows_links);
  paths.add(spec_.path, "the input");
  std::error_code absent;
  const Selection::Exists exists = [&](const std::string& path) {
    return std::filesystem::exists(std::filesystem::symlink_status(spec_.path / path, absent));
  };
  selection_ = Selection::read(spec_.files_from, spec_.path, exists);
  selection_.exclude(Exclusions::read(spec_.exclusions), spec_.path, exists);
  // By its path here, for a default key that is yet to be created, and by its identity in the scan.
  if (const auto inside = key_path_within(spec_.path, own_.key_file); inside && selection_.includes(*inside))
    throw key_inside_error(key_path(own_.key_file).native(), spec_.path);
}

WorkList PlainTreeInput::list(const JobKey& key, Console& console) {
  const Path real_root = std::filesystem::canonical(spec_.path);
  EntryMaker entries(*root_, real_root, false);
  WorkList work = scan(entries);
  listed_ = work.size();
  work.manifest.entries[0].data = real_root;
  entries.examine(work);
  for (const std::string& warning : entries.warnings()) console.warn(warning);
  warn_of_ciphertext(work, *root_, *key.format, console);
  return work;
}

std::string PlainTreeInput::describe() const { return FileIdentity::of(root_->file()).text(); }

bool PlainTreeInput::join(const std::string& description) {
  root_.emplace(spec_.path).follow_links(spec_.follows_links);
  return FileIdentity::of(root_->file()).matches(description);
}

std::unique_ptr<ItemReader> PlainTreeInput::read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) {
  const Entry& entry = work.entry(index);
  File file = root_->open(entry.path, O_RDONLY);
  wait_until_changes_show(entry.modified, entry.changed);
  std::unique_ptr<PosixStore> store = maker(std::move(file));
  const File& opened = store->file();
  return std::make_unique<StoreReader>(std::move(store), entry.size, [&entry, &opened] {
    check_is_unchanged(opened, entry);
    return false;
  });
}

std::vector<const Entry*> PlainTreeInput::plain_files(const WorkList& work) const {
  std::vector<const Entry*> files;
  for (std::uint64_t i = 0; i < listed_; ++i) {
    if (work.entry(i).is_file()) files.push_back(&work.entry(i));
  }
  return files;
}

}  // namespace aes_cluster
