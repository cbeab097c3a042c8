#include "tree/commit.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "io/file_system.hpp"

namespace aes_cluster {
namespace {

void remove_unwanted_files(const TreeBuild& build) {
  const Folder& partial = build.tree.folder();
  const auto key_of = [&](const std::string& path, bool is_folder) {
    return build.tree.names().key_of(path) + (is_folder ? "/" : "");
  };
  std::unordered_set<std::string> wanted;
  for (std::uint64_t i = 0; i < build.work.size(); ++i) {
    const bool is_folder = build.work.is_wanted(i, EntryKind::folder);
    if (is_folder || build.work.has_partial_output(i))
      wanted.insert(key_of(build.tree.path_of(i), is_folder));
    if (build.work.items[i].state == State::salvaged)
      wanted.insert(key_of(salvaged_path(build.work.entry(i)), false));
  }

  const auto visit = [&](const std::string& path, const FileStatus& status) {
    const bool is_folder = S_ISDIR(status.st_mode);
    const bool stays = (is_folder || S_ISREG(status.st_mode)) && wanted.contains(key_of(path, is_folder));
    if (!stays) partial.remove(path);
    if (stays && is_folder) partial.make_folder(path);  // which opens it to its owner again
    return stays;
  };
  partial.walk(visit, [](const std::string& /*path*/, const Error& error) { throw error; });
}

}  // namespace

void prepare_partial_tree(const TreeBuild& build, bool is_resumed) {
  WorkList& work = build.work;
  const Folder& partial = build.tree.folder();
  if (is_resumed) remove_unwanted_files(build);

  std::unordered_set<std::string_view> absent;
  for (std::uint64_t i = 1; i < work.size(); ++i) {
    const Entry& entry = work.entry(i);
    Item& item = work.items[i];
    // What a failed folder holds cannot be written. The folder's own failure stands for all of it.
    if (!item.skipped() && item.action != Action::authenticate && absent.contains(parent_of(entry.path)))
      item.state = State::failed;
    try {
      if (work.is_wanted(i, EntryKind::folder) && !partial.make_folder(entry.path) && !is_resumed)
        throw collision_in(partial, work, build.tree.names(), i);
    } catch (const Error& error) {
      if (fails_every_item(error)) throw;
      work.fail(i, error);
    }
    if (entry.kind == EntryKind::folder && item.skipped()) absent.insert(entry.path);
  }
  if (build.plan.found_folders) build.plan.found_folders->save(build.claim.staging());
}

void restart_file(const TreeBuild& build, std::uint64_t index, const Error& error) {
  WorkList& work = build.work;
  Item& item = work.items[index];
  if (item.is_published()) {
    if (const auto refusal = build.plan.reconciliation.refusal_to_replace(index, error))
      return work.fail(index, *refusal);
    if (item.action == Action::authenticate)
      build.console.warn(fmt::format("warning: {}: is damaged, so it is written again from its original",
                                     build.tree.name_of(index)));
    item.action = Action::change;
  }
  item.state = State::waiting;
  work.manifest.partial.erase(index);
  // What is encrypted again gets a new salt, so it must get a new file too.
  build.tree.folder().remove(build.tree.path_of(index));
  if (build.tree.names().is_encrypted) work.take_output(index, {});
}

void remove_failed_files(const TreeBuild& build) {
  build.claim.staging().lock().check_now();
  if (build.work.failures.empty()) return;
  remove_unwanted_files(build);
  // A file system that changes the spelling of names makes a wanted file look unwanted.
  build.work.for_each_to_write(EntryKind::file, [&](std::uint64_t index, const Entry& /*entry*/) {
    if (!build.tree.folder().status_of(build.tree.path_of(index)))
      throw file_error(build.tree.name_of(index), "find it under the name that it was given", ENOENT);
  });
}

void finish_folders(const Folder& tree, const Manifest& manifest, bool durable,
                    const std::function<bool(std::uint64_t index)>& is_wanted,
                    const std::function<void(std::uint64_t index, const File& folder)>& finish) {
  const bool local = is_on_local_disk(tree.file());
  // The deepest go first, since a folder may be closed to its own owner.
  for (std::uint64_t i = manifest.entries.size(); i-- > 0;) {
    if (manifest.entries[i].kind != EntryKind::folder || !is_wanted(i)) continue;
    const File folder = tree.open(manifest.entries[i].path, O_RDONLY | O_DIRECTORY);
    finish(i, folder);
    if (durable && !local) sync_folder(folder);
  }
  if (durable) tree.sync_all();
}

}  // namespace aes_cluster
