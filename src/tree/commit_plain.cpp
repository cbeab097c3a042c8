#include <fmt/core.h>

#include "tree/commit.hpp"
#include "tree/pack_extras.hpp"

namespace aes_cluster {
namespace {

// Calls `action` with the name that each salvaged file is to have. One that fails is no longer kept.
void for_each_salvaged(WorkList& work, const std::function<void(const Entry&, const std::string&)>& action) {
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (work.items[i].state != State::salvaged) continue;
    try {
      action(work.entry(i), work.entry(i).path + ".salvaged");
    } catch (const Error& error) {
      if (fails_every_item(error)) throw;
      work.failures.push_back(error);
      work.items[i].state = State::failed;
    }
  }
}

// Returns their new names.
std::vector<std::string> rename_salvaged_files(WorkList& work, const Folder& partial) {
  std::vector<std::string> names;
  for_each_salvaged(work, [&](const Entry& entry, const std::string& name) {
    partial.rename(entry.path, name);
    names.push_back(name);
  });
  return names;
}

void restore_attributes_of_files(const TreeBuild& build, PackExtras& extras) {
  build.work.for_each_to_write(EntryKind::file, [&](std::uint64_t index, const Entry& entry) {
    if (build.work.attributes_of(index) == nullptr) return;
    const File file = build.tree.folder().open_as_owner(entry.path, O_RDONLY);
    set_metadata(file,
                 build.tree.metadata_of(entry));  // a job that was killed here may have left it writable
    extras.restore(index, file);
    if (build.tree.syncs_each()) file.sync();
  });
}

void move_in(WorkList& work, const Folder& partial, const Folder& tree) {
  // If the user has closed the tree to others since it was published, it stays closed.
  work.manifest.entries[0].mode &= tree.file().status().st_mode | ~mode_t{077};
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (work.is_wanted(i, EntryKind::folder)) tree.make_folder(work.entry(i).path);
  }
  work.for_each_to_write(EntryKind::file, [&](std::uint64_t /*index*/, const Entry& entry) {
    partial.move(entry.path, tree, false);
  });
  for_each_salvaged(
      work, [&](const Entry& /*entry*/, const std::string& name) { partial.move(name, tree, false); });
}

void make_links(WorkList& work, const Folder& tree) {
  if (!work.extras.first_names.empty()) {
    const auto numbers = work.manifest.index_by_path();
    work.for_each_to_write(EntryKind::hard_link, [&](std::uint64_t /*index*/, const Entry& entry) {
      if (work.items[numbers.at(entry.data)].skipped()) {
        throw Error(ErrorKind::missing, tree.name_of(entry.path),
                    fmt::format("is a hard link to {}, which was not restored", tree.name_of(entry.data)),
                    "see that file's failure");
      }
      tree.make_hard_link(entry.path, entry.data);
    });
  }
  // Symbolic links come last, so that no file is ever written through one.
  work.for_each_to_write(EntryKind::link, [&](std::uint64_t /*index*/, const Entry& entry) {
    tree.make_link(entry.path, entry.data, entry.modified);
    if (work.extras.gives_owners) tree.set_link_owner(entry.path, entry.owner, entry.group);
  });
}

// What the tree lacks once this job has added its files.
IncompleteMark next_mark(const WorkList& work, const IncompleteMark& mark) {
  IncompleteMark next;
  // An incomplete manifest does not list all that its tree lacks.
  if (!work.manifest.complete && (work.selection.everything() || mark.covers(""))) next.add("");
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    const std::string& path = work.entry(i).path;
    if (work.selection.excludes(path)) continue;
    if (work.items[i].skipped() && (work.selection.includes(path) || mark.covers(path))) next.add(path);
  }
  if (next.empty() && !work.failures.empty()) next.add_nameless_failure();
  return next;
}

// The mark is there before an incomplete tree is, and goes only after the tree is whole.
void publish_with_mark(const TreeBuild& build) {
  const OutputSpec& spec = build.claim.place().spec;
  const Path mark_path = incomplete_mark_path(spec.path);
  const IncompleteMark mark = next_mark(build.work, build.plan.mark);
  Staging& staging = build.claim.staging();
  mark.empty() ? remove_tree(mark_path)
               : staging.write("incomplete", mark.text(source_of_restore(build.work)));
  if (!build.plan.adds_to_published) staging.publish_as(spec.path, {.durable = spec.sync});
  if (!mark.empty() && build.work.failures.empty())
    build.console.warn(fmt::format("warning: {}: is still incomplete; {} lists what it lacks",
                                   spec.path.native(), mark_path.native()));
}

}  // namespace

void commit_plain_tree(const TreeBuild& build, const std::function<void()>& save_checkpoint) {
  WorkList& work = build.work;
  const Folder& partial = build.tree.folder();
  const std::optional<Folder>& published = build.tree.published();
  const Folder& tree = published ? *published : partial;
  const std::optional<FoundFolders>& found = build.plan.found_folders;

  PackExtras extras(work);
  restore_attributes_of_files(build, extras);
  const std::vector<std::string> salvaged = rename_salvaged_files(work, partial);
  remove_failed_files(build, salvaged);
  // If the rest fails, the next job must learn from the working files which folders are not finished.
  if (published) save_checkpoint();
  if (published) move_in(work, partial, tree);
  make_links(work, tree);
  finish_folders(
      tree, work.manifest, build.claim.place().spec.sync,
      [&](std::uint64_t index) { return !work.items[index].skipped() && !(found && found->contains(index)); },
      [&](std::uint64_t index, const File& folder) {
        set_metadata(folder, build.tree.metadata_of(work.entry(index)));
        extras.restore(index, folder);
      });
  extras.warn(tree, build.console);
  found ? found->close(tree, build.tree.syncs_each()) : publish_with_mark(build);
}

}  // namespace aes_cluster
