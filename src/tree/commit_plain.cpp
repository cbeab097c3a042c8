#include <fmt/core.h>

#include "tree/commit.hpp"
#include "tree/hard_links.hpp"
#include "tree/pack_extras.hpp"

namespace aes_cluster {
namespace {

// A file for which `action` fails is no longer kept.
void for_each_salvaged(WorkList& work, const std::function<void(const Entry&)>& action) {
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (work.items[i].state != State::salvaged) continue;
    try {
      action(work.entry(i));
    } catch (const Error& error) {
      if (fails_every_item(error)) throw;
      work.failures.push_back(error);
      work.items[i].state = State::failed;
    }
  }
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

// A top folder that was there already is the user's, so it is never opened further. But it is closed to those
// whom the original shut out. Where that cannot be done, as in another user's folder, what goes into it is
// closed instead.
void close_top_folder(WorkList& work, const Folder& partial, const Folder& tree) {
  Entry& top = work.manifest.entries[0];
  const FileStatus before = tree.file().status();
  const mode_t others = top.mode & 7;
  const mode_t group = top.mode >> 3 & (before.st_gid == top.group ? 7 : others);
  const auto denied_to = [](mode_t rights) -> mode_t { return (rights & 1) == 0 ? 7 : 4 & ~rights; };
  const mode_t denied = denied_to(group) << 3 | denied_to(others);
  top.mode = (top.mode & 0700) | (before.st_mode & 07077 & ~denied);
  set_metadata(tree.file(), {.mode = top.mode | 0700});

  const mode_t entering = tree.file().status().st_mode & denied & 011;
  for (std::uint64_t i = 1; entering != 0 && i < work.size(); ++i) {
    Entry& entry = work.manifest.entries[i];
    if (!parent_of(entry.path).empty()) continue;
    entry.mode &= ~(entering * 7);
    if (!work.has_partial_output(i)) continue;
    const File file = partial.open_as_owner(entry.path, O_RDONLY);
    set_metadata(file, {.mode = file.status().st_mode & 01777 & ~(entering * 7)});
  }
}

void move_in(WorkList& work, const Folder& partial, const Folder& tree) {
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (work.is_wanted(i, EntryKind::folder)) tree.make_folder(work.entry(i).path);
  }
  work.for_each_to_write(EntryKind::file, [&](std::uint64_t /*index*/, const Entry& entry) {
    partial.move(entry.path, tree, false);
  });
  for_each_salvaged(work, [&](const Entry& entry) { partial.move(salvaged_path(entry), tree, false); });
}

// Like a file, a link reaches a published tree only with its time and its owner, since --resume takes it as
// it finds it.
void make_symbolic_links(const TreeBuild& build) {
  const Folder& partial = build.tree.folder();
  build.work.for_each_to_write(EntryKind::link, [&](std::uint64_t /*index*/, const Entry& entry) {
    const bool was_taken = partial.status_of(entry.path).has_value();  // by a name in another case
    try {
      partial.make_link(entry.path, entry.data, entry.modified);
      if (build.work.extras.gives_owners) partial.set_link_owner(entry.path, entry.owner, entry.group);
    } catch (const Error&) {
      if (!was_taken) partial.remove(entry.path);
      throw;
    }
    if (const auto& published = build.tree.published()) partial.move(entry.path, *published, false);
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
  Staging& staging = build.claim.staging();
  const Path mark_path = staging.path_of("incomplete");
  const IncompleteMark mark = next_mark(build.work, build.plan.mark);
  mark.empty() ? remove_tree(mark_path) : staging.write("incomplete", mark.text(build.work));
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
  Staging& staging = build.claim.staging();

  PackExtras extras(work);
  restore_attributes_of_files(build, extras);
  for_each_salvaged(work, [&](const Entry& entry) { partial.rename(entry.path, salvaged_path(entry)); });
  remove_failed_files(build);
  // If the rest fails, the next job must learn from the working files which folders are not finished.
  if (published) save_checkpoint();
  if (build.plan.fills_empty_folder) {
    IncompleteMark everything;
    everything.add("");
    staging.write("incomplete", everything.text(work));
  }
  if (published && !found) close_top_folder(work, partial, tree);
  if (published) move_in(work, partial, tree);
  make_hard_links(build, tree, extras);
  make_symbolic_links(build);  // last, so that no file is ever written through one
  finish_folders(
      tree, work.manifest, build.claim.place().spec.sync,
      [&](std::uint64_t index) { return !work.items[index].skipped() && !(found && found->contains(index)); },
      [&](std::uint64_t index, const File& folder) {
        const Entry& entry = work.entry(index);
        // A top folder that was there already keeps its owner, its group and its ACL.
        set_metadata(folder, published && index == 0
                                 ? Metadata{.mode = entry.mode, .modified = entry.modified}
                                 : build.tree.metadata_of(entry));
        extras.restore(index, folder);
      });
  extras.warn(tree, build.console);
  if (found) found->close(tree, build.tree.syncs_each());
  staging.note_folder_is_finished();
  if (!found) publish_with_mark(build);
}

}  // namespace aes_cluster
