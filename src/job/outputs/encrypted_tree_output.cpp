#include "job/outputs/encrypted_tree_output.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "job/checkpoint.hpp"
#include "job/inputs/tree_input.hpp"
#include "job/manifest_file.hpp"
#include "job/outputs/deletion.hpp"

namespace aes_cluster {

void EncryptedTreeOutput::prepare() {
  if (staging_) staging_->keep_key(link_status_of(spec_.path).has_value());
  TreeOutput::prepare();
  for (std::uint64_t i = 0; published_tree_ && i < work_.size(); ++i) {
    if (work_.is_waiting_file(i) && !work_.items[i].published && !may_replace(i) && published_status_of(i))
      work_.fail(i,
                 {ErrorKind::exists, name_of(i), "already exists, and is damaged or is not in the manifest",
                  "move it away, or add --force to replace it"});
  }
}

std::unique_ptr<ItemReader> EncryptedTreeOutput::open_as_input(std::uint64_t index, const StoreMaker& maker) {
  const Folder& tree = work_.items[index].published ? *published_tree_ : *partial_tree_;
  return read_encrypted_file(tree.open_as_owner(work_.output_path(index), O_RDONLY), work_.entry(index),
                             work_.entry(index).data, maker, false);
}

bool EncryptedTreeOutput::may_complete() const {
  return link_status_of(manifest_path(spec_.path)).has_value();
}

std::string EncryptedTreeOutput::input_name(const Entry& entry) const {
  return context_.spec.input.path / (work_.rekeys ? entry.encrypted_path() : entry.path);
}

Manifest EncryptedTreeOutput::read_checked(const File& file) const {
  Manifest manifest = read_manifest(file, context_.key, "manifest");
  check_structure(manifest, file.name());
  return manifest;
}

bool EncryptedTreeOutput::mark_published_items() {
  if (spec_.recipients.given() && !context_.envelope.resumed) return false;  // it has a key of its own
  File file = open_manifest(spec_.path);
  Manifest published = read_checked(file);
  if (published.complete && !spec_.updates && !found_leftovers()) return false;
  TreeOrigin origin = TreeOrigin::of(published, first_bytes(file, context_.key.format->header_bytes()));
  if (spec_.updates && spec_.force) origin.path = work_.entry(0).data;
  if (origin.path != std::exchange(work_.manifest.entries[0].data, origin.text())) {
    throw Error(
        ErrorKind::usage, spec_.path.native(),
        fmt::format("cannot {}: it was made from {}", spec_.updates ? "update" : "resume", origin.path),
        spec_.updates ? "choose another --output, or add --force if the input is that folder, and has moved"
                      : "resume with that input, or choose another --output");
  }
  file.close();  // CIFS cannot replace a file that is open
  check_can_replace(manifest_path(spec_.path));
  if (auto next = finish_interrupted_move()) published = std::move(*next);
  for (const Path& own : {manifest_path(spec_.path), envelope_inside(spec_.path)}) {
    const auto& entries = work_.manifest.entries;
    const auto index = narrow<std::uint64_t>(
        std::ranges::find(entries, own.filename().native(), &Entry::path) - entries.begin());
    if (index != work_.size() && work_.is_wanted(index, EntryKind::folder) && name_exists(own))
      work_.fail(index, {ErrorKind::collision, input_name(entries[index]),
                         "its name collides with " + own.native(), "rename it"});
  }
  mark_published_entries(published);
  return true;
}

void EncryptedTreeOutput::mark_published_entries(Manifest& published) {
  const auto index = work_.index_by_path();
  for (const Entry& entry : published.entries) {
    // A folder's mode may shut its owner out. This opens it until the job ends.
    if (staging_ && entry.kind == EntryKind::folder) published_tree_->make_folder(entry.path);
    if (const auto found = index.find(entry.path); found != index.end()) {
      mark_published_entry(found->second, entry);
    } else if (!work_.selection.includes(entry.path)) {
      // This job cannot tell whether what lies outside its list is sound, so it must not say so.
      may_lack_unlisted_paths_ = !published.complete;
      carry_over(entry);
    } else if (entry.kind != EntryKind::missing) {
      keep_without_original(entry);
    } else {
      context_.console.warn(fmt::format("warning: {}: was never encrypted, and is gone", input_name(entry)));
    }
  }
}

void EncryptedTreeOutput::carry_over(Entry entry) {
  published_entries_.emplace(work_.size(), entry);
  work_.add(std::move(entry), {.state = Item::State::skipped});
}

void EncryptedTreeOutput::mark_missing_entry(std::uint64_t index, const Entry& published) {
  if (published.data == work_.selection.digest()) return;
  // The job that failed here was to take other paths, so all that this list leaves out is still missing.
  if (Entry& now = work_.manifest.entries[index]; now.kind == EntryKind::missing) now.data.clear();
  for (const std::string& path : work_.selection.passed_over_within(published.path))
    work_.add(Entry::from(path, EntryKind::missing, {}), {.state = Item::State::skipped});
}

void EncryptedTreeOutput::mark_published_entry(std::uint64_t index, const Entry& published) {
  Entry& now = work_.manifest.entries[index];
  if (published.kind == EntryKind::missing) return mark_missing_entry(index, published);
  if (now.kind != published.kind && now.kind != EntryKind::missing) {
    throw Error(ErrorKind::changed, input_name(now), "cannot resume: it has become another kind of file",
                "rename it, or encrypt to another --output");
  }
  const bool is_file = published.kind == EntryKind::file;
  if (is_file && !holds_file(*published_tree_, published)) return;
  published_entries_.emplace(index, published);
  if (!is_file || work_.items[index].skipped()) return;
  if (now.size == published.size) {
    now.data = published.data;
    work_.items[index] = {.resumed = true, .published = true};
  } else if (!spec_.force) {
    work_.fail(index, changed_since_error(now));
  }
}

// The published file may be the only copy of what the input held before.
Error EncryptedTreeOutput::changed_since_error(const Entry& entry) const {
  return {ErrorKind::changed, input_name(entry),
          "has changed since it was encrypted, or its encrypted copy is damaged",
          "add --force to replace that copy"};
}

Error EncryptedTreeOutput::both_gone_error(std::uint64_t index) const {
  return {ErrorKind::missing, name_of(index), "is missing or changed, and its original is gone",
          "restore either"};
}

// What is gone from the input stays in the tree: it may have been deleted because it was safe there.
void EncryptedTreeOutput::keep_without_original(const Entry& entry) {
  const bool is_file = entry.kind == EntryKind::file;
  published_entries_.emplace(work_.size(), entry);
  work_.add(entry, {.resumed = is_file, .published = true, .output_only = true});
  if (is_file && !holds_file(*published_tree_, entry))
    work_.fail(work_.size() - 1, both_gone_error(work_.size() - 1));
}

std::optional<Error> EncryptedTreeOutput::refusal_to_replace(std::uint64_t index, const Error& error) const {
  if (work_.items[index].output_only)
    return error.code() == ExitCode::damaged ? both_gone_error(index) : error;
  if (error.kind() != ErrorKind::cannot_resume) return error;
  return may_replace(index) ? std::nullopt : std::optional(changed_since_error(work_.entry(index)));
}

// An entry that failed keeps what was published of it, and is otherwise listed as missing.
Manifest EncryptedTreeOutput::final_manifest() const {
  Manifest manifest{
      .complete = work_.failures.empty() && !may_lack_unlisted_paths_, .entries = {}, .partial = {}};
  std::unordered_set<std::string_view> folders;
  for (std::uint64_t i = 0; i < work_.size(); ++i) {
    const Entry& entry = work_.entry(i);
    if (i != 0 && (is_deleted(i) || !folders.contains(parent_of(entry.path)))) continue;
    Entry& kept = manifest.entries.emplace_back(entry);
    if (work_.items[i].skipped() && published_entries_.contains(i)) {
      kept = published_entries_.at(i);
    } else if (work_.items[i].skipped() && entry.kind != EntryKind::missing) {
      kept = Entry::from(entry.path, EntryKind::missing, {});
    }
    if (kept.kind == EntryKind::folder) folders.insert(entry.path);
    if (kept.kind == EntryKind::missing) manifest.complete = false;
  }
  return manifest;
}

void EncryptedTreeOutput::assemble() {
  // Usually the list is the manifest as it stands, and a copy would double the job's memory.
  const bool as_listed = work_.failures.empty() && work_.manifest.partial.empty() &&
                         std::ranges::none_of(work_.items, &Item::skipped);
  const Manifest amended = as_listed ? Manifest() : final_manifest();
  const Manifest& manifest = as_listed ? work_.manifest : amended;
  const std::string sealed = seal_manifest(manifest, context_.key, "manifest");
  // Whoever may list the tree may read its manifest.
  const Metadata metadata{.mode = 0600 | (manifest.entries[0].mode & 0044),
                          .group = manifest.entries[0].group};
  if (!manifest.complete) save_key_record();
  staging_->keep_key(!manifest.complete || published_tree_);
  envelope_.write_into(published_tree_ ? spec_.path : Path(partial_), metadata, published_tree_.has_value());
  if (published_tree_) {
    if (!spec_.deletes || !work_.failures.empty())
      check_deletes_nothing(read_checked(open_manifest(spec_.path)), manifest);
    // Once these two are durable, a later job can finish the move from wherever this one is killed.
    checkpoint();
    staging_->write("manifest", sealed, metadata);
    read_back(staging_->path_of("manifest"), sealed);
    move_in(*partial_tree_, manifest);
  } else {
    const Path path = manifest_path(partial_);
    naming(spec_.path.native(), [&] {
      write_whole(path, companion_of(path, "new"), bytes_of(sealed), metadata,
                  {.durable = spec_.sync, .may_link = false});
    });
    read_back(path, sealed);
    finish_folders(*partial_tree_, manifest.entries, [](std::uint64_t /*index*/) { return true; });
    envelope_.publish_with(partial_, {sealed.substr(0, cobblestone_header_bytes), path}, metadata,
                           [&] { staging_->publish_as(spec_.path, {.durable = spec_.sync}); });
  }
  staging_->keep_key(!manifest.complete);
  if (!manifest.complete && work_.failures.empty())
    context_.console.warn(
        fmt::format("warning: {}: is still incomplete; --resume without --files-from, or with the list "
                    "that it was made from, does what is left",
                    spec_.path.native()));
}

void EncryptedTreeOutput::read_back(const Path& manifest, const std::string& sealed) const {
  if (!spec_.verifies) return;
  const File file = File::open(manifest, O_RDONLY);
  file.drop_cache();
  if (first_bytes(file, sealed.size() + 1) != sealed) throw read_back_error(file.name());
  static_cast<void>(read_checked(file));
}

// Deletes what the next manifest leaves out, and moves the new files in, and then that manifest. All of it
// can be done again after a kill.
void EncryptedTreeOutput::move_in(const Folder& partial, const Manifest& manifest) {
  const Manifest published = read_checked(open_manifest(spec_.path));
  delete_dropped_entries(*published_tree_, published, manifest, context_.console);
  for (const Entry& entry : manifest.entries) {
    if (entry.kind == EntryKind::folder) published_tree_->make_folder(entry.path);
    if (entry.kind == EntryKind::file && holds_file(partial, entry))
      partial.move(entry.encrypted_path(), *published_tree_, true);
  }
  finish_folders(*published_tree_, manifest.entries, [](std::uint64_t index) { return index != 0; });
  aes_cluster::publish(staging_->path_of("manifest"), manifest_path(spec_.path),
                       {.replace = true, .irrevocable = true});
  finish_folders(*published_tree_, manifest.entries, [](std::uint64_t index) { return index == 0; });
}

std::optional<Manifest> EncryptedTreeOutput::finish_interrupted_move() {
  if (!staging_ || !link_status_of(staging_->path_of("manifest"))) return std::nullopt;
  const std::string id = stopped_job_id(*staging_);
  if (!staging_->holds(id)) return std::nullopt;
  Manifest next = read_checked(File::open(staging_->path_of("manifest"), O_RDONLY));
  move_in(Folder(staging_->partial_of(id), spec_.path), next);
  return next;
}

}  // namespace aes_cluster
