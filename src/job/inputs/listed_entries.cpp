#include "job/inputs/listed_entries.hpp"

#include <fmt/core.h>

#include "core/stop.hpp"
#include "format/encrypted_tree.hpp"
#include "job/inputs/interrupted_update.hpp"
#include "job/inputs/strangers_tree.hpp"

namespace aes_cluster {
namespace {

constexpr const char* complete_it =
    "complete the encrypted tree with encrypt --resume, or rekey --resume if that made it";

bool is_encrypted_file(const std::string& path, const FileStatus& status) {
  return S_ISREG(status.st_mode) && path.ends_with(".enc");
}

// An encrypted file has the permissions and the time of its original.
Entry entry_of_file(const Folder& tree, const std::string& path, const FileStatus& status,
                    const JobKey& key) {
  const File file = tree.open(path, O_RDONLY);
  Entry entry = Entry::from(path.substr(0, path.rfind('.')), EntryKind::file, status);
  const auto twin = is_plain_name(entry.path.substr(entry.path.rfind('/') + 1)) ? tree.status_of(entry.path)
                                                                                : tree.file().status();
  if (twin && S_ISDIR(twin->st_mode))
    throw Error(ErrorKind::unlisted, file.name(), "would take the name of a folder",
                "decrypt it alone, with --output");
  Message message =
      key.format->join(first_bytes(file, cobblestone_header_bytes), Direction::decrypt, file.name());
  set_input_size(message.plan, size_of(status), file.name());
  entry.size = message.plan.available();
  entry.mode &= 0777;
  entry.data = std::move(message.header);
  return entry;
}

void list_from_files(const Folder& tree, const JobKey& key, WorkList& work) {
  work.manifest.complete = false;
  work.add(Entry::from("", EntryKind::folder, tree.file().status()));
  const auto on_fault = [&](const std::string& /*path*/, const Error& error) {
    work.failures.push_back(error.kind() != ErrorKind::wrong_key
                                ? error
                                : Error(ErrorKind::damaged, error.path(),
                                        "its header is damaged, or it has another key", "use another copy"));
  };
  const auto visit = [&](const std::string& path, const FileStatus& status) {
    if (stop_requested()) throw stopped_error(work.name);
    try {
      if (S_ISDIR(status.st_mode)) work.add(Entry::from(path, EntryKind::folder, status));
      if (is_encrypted_file(path, status)) work.add(entry_of_file(tree, path, status, key));
    } catch (const Error& error) {
      on_fault(path, error);
    }
    return true;
  };
  tree.walk(visit, on_fault);
  // The first file tells this tree from others, as the manifest would.
  const auto first = std::ranges::find(work.manifest.entries, EntryKind::file, &Entry::kind);
  if (first != work.manifest.entries.end()) work.manifest_header = first->data;
}

}  // namespace

WorkList list_encrypted_tree(const Folder& tree, const InputSpec& spec, const JobKey& key, Console& console) {
  WorkList work;
  work.direction = Direction::decrypt;
  work.name = spec.path;
  try {
    const File manifest = open_manifest(spec.path);
    work.manifest = read_tree_manifest(tree, manifest, key);
    work.manifest_header = first_bytes(manifest, key.format->header_bytes());
  } catch (const Error& error) {
    const bool is_lost = error.code() == ExitCode::damaged || error.code() == ExitCode::wrong_key ||
                         error.system_cause() == EIO;
    if (!spec.salvage || !is_lost) throw;
    list_from_files(tree, key, work);
    if (work.manifest_header.empty()) throw;
    work.failures.emplace_back(ErrorKind::damaged, manifest_path(spec.path).native(),
                               "is missing or damaged, so the files stand in for it. They have no symbolic "
                               "links, and cannot show that a file is missing or was swapped",
                               "use another copy of the manifest, if there is one");
    return work;
  }
  allow_for_interrupted_update(tree, key, work, console);
  work.items.resize(work.manifest.entries.size());
  return work;
}

FirstHeader first_header_of_tree(const Folder& tree, const InputSpec& spec) {
  if (!spec.salvage) return FirstHeader::of(spec.path);
  constexpr std::size_t most_files = 16;
  std::optional<FirstHeader> header;
  std::vector<std::string> of_files;
  const auto visit = [&](const std::string& path, const FileStatus& status) {
    if (of_files.size() == most_files) return false;
    if (const auto found =
            is_encrypted_file(path, status) ? FirstHeader::if_readable(tree.name_of(path)) : std::nullopt) {
      if (!header) header = found;
      of_files.push_back(found->bytes);
    }
    return true;
  };
  tree.walk(visit, [](const std::string& /*path*/, const Error& /*error*/) {});
  try {
    header = FirstHeader::of(spec.path);
  } catch (const Error&) {
    if (!header) throw;
  }
  header->of_files = std::move(of_files);
  return *header;
}

void select_entries(WorkList& work, const InputSpec& spec) {
  if (!spec.files_from.empty()) {
    const Path plain_root = !spec.against.empty() ? spec.against
                            : work.pack           ? Path(work.pack->layout.root_name)
                                                  : Path(folder_of(spec.path / "")).replace_extension();
    work.selection = Selection::read(
        spec.files_from, plain_root,
        [index = work.index_by_path()](const std::string& path) { return index.contains(path); });
  }
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    const Entry& entry = work.entry(i);
    work.selection.mark_found(entry.path);
    if (!work.selection.includes(entry.path)) {
      work.items[i].state = Item::State::skipped;
    } else if (entry.kind == EntryKind::missing) {
      work.fail(i, {ErrorKind::missing, work.encrypted_name(i), "is missing: it could not be encrypted",
                    complete_it});
    }
  }
  const char* const correct_it = "list the names that the files had before encryption, one on each line";
  for (const Error& error : work.selection.unfound_errors(spec.path, work.name_of_list(), correct_it))
    work.failures.push_back(error);
  if (!work.manifest.complete && work.selection.everything() && work.failures.empty())
    work.failures.emplace_back(ErrorKind::incomplete, work.name,
                               "is incomplete: the job that encrypted it had failures", complete_it);
}

}  // namespace aes_cluster
