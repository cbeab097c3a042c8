#include <fmt/core.h>

#include "archive/encrypted_tree.hpp"
#include "archive/manifest_file.hpp"
#include "tree/commit.hpp"
#include "tree/deletion.hpp"

namespace aes_cluster {
namespace {

void close_folders(const Folder& tree, const Manifest& manifest, bool durable,
                   const std::function<bool(std::uint64_t index)>& is_wanted) {
  finish_folders(tree, manifest, durable, is_wanted, [&](std::uint64_t index, const File& folder) {
    const Entry& entry = manifest.entries[index];
    set_metadata(folder, {entry.mode, entry.modified, entry.owner, entry.group});
  });
}

void read_back(const Path& manifest, const std::string& sealed, const JobKey& key) {
  const File file = File::open(manifest, O_RDONLY);
  file.drop_cache();
  if (first_bytes(file, sealed.size() + 1) != sealed) throw read_back_error(file.name());
  static_cast<void>(read_own_manifest(file, key));
}

void replace_manifest(Claim& claim) {
  publish(claim.staging().path_of("manifest"), manifest_path(claim.place().spec.path),
          {.replace = true, .irrevocable = true});
}

// A stopped job may have written the file, with a time that suited the tree as it was then.
void set_time(const Folder& partial, const std::string& path, timespec modified) {
  if (utimensat(partial.file().descriptor(), path.c_str(), times_for(modified).data(), AT_SYMLINK_NOFOLLOW) ==
      0)
    return;
  if (const int cause = errno; !is_metadata_refusal(cause))
    throw file_error(partial.name_of(path), "set its modification time", cause);
}

// Deletes what the next manifest leaves out, and moves the new files in, and then that manifest.
void move_in(Claim& claim, const Folder& partial, const Manifest& published, const Manifest& next,
             Console& console) {
  const OutputSpec& spec = claim.place().spec;
  const Folder tree(spec.path);
  const timespec written_at = File::open(claim.staging().path_of("manifest"), O_PATH).status().st_mtim;
  delete_dropped_entries(tree, published, next, console);
  for (const Entry& entry : next.entries) {
    if (entry.kind == EntryKind::folder) tree.make_folder(entry.path);
    if (!entry.is_file() || !holds_file(partial, entry)) continue;
    set_time(partial, entry.encrypted_path(), written_at);
    partial.move(entry.encrypted_path(), tree, true);
  }
  close_folders(tree, next, spec.sync, [](std::uint64_t index) { return index != 0; });
  replace_manifest(claim);
  close_folders(tree, next, spec.sync, [](std::uint64_t index) { return index == 0; });
  claim.staging().note_folder_is_finished();
}

// A tree's next manifest, ready to be written.
struct NextManifest {
  // Whoever may list the tree may read its manifest.
  NextManifest(const Manifest& next, const JobKey& key, timespec written_at)
      : manifest(next),
        sealed(seal_manifest(next, key, "manifest")),
        metadata{.mode = 0600 | (next.entries[0].mode & 0044),
                 .modified = written_at,
                 .group = next.entries[0].group} {}

  const Manifest& manifest;
  std::string sealed;
  Metadata metadata;
};

void add_to_published(const TreeBuild& build, const NextManifest& next, const OutputKey& key,
                      const std::function<void()>& save_checkpoint) {
  const OutputSpec& spec = build.claim.place().spec;
  Staging& staging = build.claim.staging();
  if (spec.recipients.given()) open_up_folder(spec.path);
  build.claim.envelope().write_into(spec.path, key.envelope, next.metadata, true);
  const Manifest published = read_own_manifest(open_manifest(spec.path), key);
  if (!build.plan.reconciliation.may_delete()) check_deletes_nothing(published, next.manifest);

  // Once these two are durable, a later job can tell how far the move came, and need not encrypt the rest
  // again.
  save_checkpoint();
  staging.write("manifest", next.sealed, next.metadata);
  if (spec.verifies) read_back(staging.path_of("manifest"), next.sealed, key);
  move_in(build.claim, build.tree.folder(), published, next.manifest, build.console);
}

// Makes an empty folder an incomplete tree that holds nothing, which this job or a later one completes.
// Returns that tree's identity.
TreeOrigin begin_tree(const TreeBuild& build, const Manifest& whole, const OutputKey& key) {
  const Path& path = build.claim.place().spec.path;
  if (!is_empty_folder(path))
    throw Error(ErrorKind::exists, path.native(), "is no longer empty", "choose another --output");
  Manifest empty{.complete = false, .entries = {whole.entries[0]}, .partial = {}};
  for (const Entry& entry : whole.entries) {
    if (!keeps_a_name_taken(entry)) continue;
    Folder(path).make_folder(entry.path);
    empty.entries.push_back(entry);
  }
  const NextManifest first(empty, key, build.claim.written_at());
  const FirstHeader header{first.sealed.substr(0, cobblestone_header_bytes), manifest_path(path)};
  Staging& staging = build.claim.staging();
  staging.write("manifest", first.sealed, first.metadata);
  build.claim.envelope().publish_with(staging.path_of("manifest"), header, key.envelope, first.metadata,
                                      false, [&] { replace_manifest(build.claim); });
  return TreeOrigin::of(empty, header.bytes);
}

void publish_whole(const TreeBuild& build, const NextManifest& next, const OutputKey& key) {
  const OutputSpec& spec = build.claim.place().spec;
  Staging& staging = build.claim.staging();
  const Path partial = staging.partial();
  const Path path = build.claim.complete_tree(next.sealed, key.envelope, next.metadata);
  if (spec.verifies) read_back(path, next.sealed, key);
  close_folders(build.tree.folder(), next.manifest, spec.sync, [](std::uint64_t /*index*/) { return true; });
  build.claim.envelope().publish_with(partial, {next.sealed.substr(0, cobblestone_header_bytes), path},
                                      key.envelope, next.metadata, false,
                                      [&] { staging.publish_as(spec.path, {.durable = spec.sync}); });
}

}  // namespace

void commit_encrypted_tree(const TreeBuild& build, const OutputKey& key,
                           const std::function<void()>& save_checkpoint) {
  Reconciliation& reconciliation = build.plan.reconciliation;
  const std::string& name = build.claim.place().spec.path.native();
  remove_failed_files(build);
  if (reconciliation.changes_nothing()) return;
  if (reconciliation.call_off_deletions())
    build.console.warn(fmt::format("warning: {}: nothing was deleted, since the job had failures", name));

  std::optional<Manifest> amended = reconciliation.next_manifest();
  Manifest& manifest = amended ? *amended : build.work.manifest;
  Staging& staging = build.claim.staging();
  if (!manifest.complete || build.plan.fills_empty_folder) build.claim.save_key_record(key);
  staging.keep_key(!manifest.complete || build.plan.adds_to_published);
  if (build.plan.fills_empty_folder) manifest.entries[0].data = begin_tree(build, manifest, key).text();
  if (build.plan.adds_to_published) manifest.previous = identify(name).first_header().bytes;

  const NextManifest next(manifest, key, build.claim.written_at());
  build.plan.adds_to_published ? add_to_published(build, next, key, save_checkpoint)
                               : publish_whole(build, next, key);
  staging.keep_key(!manifest.complete);

  if (!manifest.complete && build.work.failures.empty())
    build.console.warn(
        fmt::format("warning: {}: is still incomplete; --resume without --files-from, or with the list "
                    "that it was made from, does what is left",
                    name));
}

void settle_interrupted_update(Claim& claim, const JobKey& key, const Manifest& manifest) {
  const NextManifest next(manifest, key, claim.written_at());
  claim.staging().write("manifest", next.sealed, next.metadata);
  open_up_folder(claim.place().spec.path);
  replace_manifest(claim);
  claim.note_new_predecessors();
}

}  // namespace aes_cluster
