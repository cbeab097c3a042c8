#include "tree/hard_links.hpp"

#include <fmt/core.h>

#include "tree/tally.hpp"

namespace aes_cluster {
namespace {

// Some file systems have no hard links, or none between folders, or only so many for one file.
bool try_to_link(const Folder& tree, const Entry& link) try {
  tree.make_hard_link(link.path, link.data);
  return true;
} catch (const Error& error) {
  const int cause = error.system_cause();
  if (!is_metadata_refusal(cause) && cause != EXDEV && cause != EMLINK) throw;
  return false;
}

void copy_data(const File& from, const File& to, const Extents* extents) {
  const std::uint64_t size = size_of(from.status());
  if (extents != nullptr) to.resize(size);
  std::vector<std::uint8_t> buffer(std::min(size, mib));
  for (const Range range : extents != nullptr ? extents->ranges() : std::vector<Range>{{0, size}}) {
    for (std::uint64_t at = range.begin; at < range.end; at += mib) {
      const Bytes some = Bytes(buffer).first(std::min(mib, range.end - at));
      from.read_at(at, some);
      to.write_at(at, some);
    }
  }
}

// Like any file, the copy is made in the partial tree.
void make_copy(const TreeBuild& build, const Folder& tree, std::uint64_t index, const Entry& original,
               PackExtras& extras) {
  const std::string& path = build.work.entry(index).path;
  const Folder& partial = build.tree.folder();
  File copy = partial.open(path, O_WRONLY | O_CREAT | O_EXCL);
  try {
    copy_data(tree.open_as_owner(original.path, O_RDONLY), copy,
              build.claim.in_order() ? nullptr : build.work.extents_of(index));
    set_metadata(copy, build.tree.metadata_of(original));
    extras.restore(index, copy);
    if (build.claim.place().spec.sync) copy.sync();
    copy.close();
  } catch (const Error&) {
    partial.remove(path);
    throw;
  }
  if (build.claim.in_order())
    wait_until_stored(build.claim.staging().partial() / path, partial.name_of(path));
  if (build.tree.published()) partial.move(path, tree, false);
}

}  // namespace

void make_hard_links(const TreeBuild& build, const Folder& tree, PackExtras& extras) {
  WorkList& work = build.work;
  if (work.extras.first_names.empty()) return;
  const auto numbers = work.manifest.index_by_path();
  Tally copies{"the file system refuses a hard link, so each name has a copy of its own"};
  work.for_each_to_write(EntryKind::hard_link, [&](std::uint64_t index, const Entry& entry) {
    const std::uint64_t file = numbers.at(entry.data);
    if (work.items[file].skipped()) {
      throw Error(ErrorKind::missing, tree.name_of(entry.path),
                  fmt::format("is a hard link to {}, which was not restored", tree.name_of(entry.data)),
                  "see that file's failure");
    }
    if (build.claim.staging().abilities().hard_links && try_to_link(tree, entry)) return;
    make_copy(build, tree, index, work.entry(file), extras);
    copies.add(entry.path);
  });
  if (copies.count != 0) build.console.warn(copies.warning(tree));
}

}  // namespace aes_cluster
