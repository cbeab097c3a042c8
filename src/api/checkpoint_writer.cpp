#include "api/checkpoint_writer.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "api/saved_access.hpp"
#include "api/sealing.hpp"
#include "archive/manifest_file.hpp"

namespace aes_cluster {
namespace {

bool belongs_to_a_checkpoint(const Path& folder, const std::string& name) {
  const Path path = folder / name;
  const auto status = link_status_of(path);
  return status && S_ISREG(status->st_mode) &&
         (name == ".metadata.enc" || name.ends_with(".distcp.enc") || path == manifest_path(folder) ||
          path == envelope_inside(folder));
}

// Returns whether there is a folder to replace. An empty one is no loss.
bool check_may_replace(const OutputSpec& spec) {
  const auto status = link_status_of(spec.path);
  if (!status) return false;
  const auto refuse = [&](const std::string& cause, const char* hint) {
    throw Error(spec.path.native() + ": " + cause,
                {.kind = ErrorKind::exists, .system_cause = EEXIST, .path = spec.path, .hint = hint});
  };
  if (!S_ISDIR(status->st_mode))
    refuse("already exists, and is a file or a symbolic link", "choose another name");
  if (lies_inside(spec.working_name()))
    refuse("cannot be replaced in one step, as a checkpoint must be", "name a new folder inside it");
  const std::vector<std::string> names = names_in(spec.path);
  for (const std::string& name : names) {
    if (!belongs_to_a_checkpoint(spec.path, name))
      refuse(fmt::format("already holds {}, which is no part of an encrypted checkpoint", name),
             "choose another name, or move that away");
  }
  if (!names.empty() && !spec.force) refuse("already holds a checkpoint", "choose another name");
  return true;
}

// This comes before the claim, whose lock might lie in that folder, or in a tree.
OutputPlace checked_place(const FileSettings& settings) {
  if (!settings.output.envelope.empty())
    throw Error(ErrorKind::usage, settings.path.native(), "a checkpoint keeps its envelope inside",
                "name no envelope");
  check_outside_trees(settings.path, nullptr);
  check_may_replace(settings.output);
  return {.spec = settings.output, .form = Form::tree, .key_file = settings.keys.key_file};
}

// The checkpoint is open to those to whom the folder that it replaces was, or else to whom the umask allows.
Entry top_folder(const Path& target, const FileStatus& partial) {
  const auto replaced = status_of(target);
  const mode_t usual = mode_of_a_new_file();
  const mode_t mode = replaced ? extended_attributes_of(target, replaced->st_mode & 0777).safe_mode
                               : usual | (usual & 0444) >> 2;
  return {.path = "",
          .mode = mode | 0700,
          .owner = geteuid(),
          .group = replaced.value_or(partial).st_gid,
          .modified = partial.st_mtim,
          .data = target};
}

}  // namespace

CheckpointWriter::CheckpointWriter(FileSettings settings)
    : settings_(std::move(settings)),
      console_(settings_.warn),
      claim_(checked_place(settings_), protected_keys(settings_.keys, settings_.output.recipients), console_),
      key_(key_to_write(settings_, console_)) {
  check_outside_trees(settings_.path, &key_);
  claim_.start_afresh();
  const Path partial = claim_.staging().partial();
  if (mkdir(partial.c_str(), 0700) != 0) throw file_error(settings_.path.native(), "create it");
  manifest_.entries.push_back(top_folder(settings_.path, Folder(partial).file().status()));
}

PartialOutput CheckpointWriter::place_of(const Entry& file) const {
  PartialOutput place = claim_.partial();
  place.name = Path(place.name) / file.encrypted_path();
  place.path = Path(place.path) / file.encrypted_path();
  return place;
}

std::string CheckpointWriter::add_file(const std::string& name, std::string_view public_key) {
  const Message message = key_.format->begin();
  Entry file = manifest_.entries.front();
  file.path = name;
  file.kind = EntryKind::file;
  file.mode &= 0666;
  file.data = message.header;
  return make_ticket(public_key, place_of(manifest_.entries.emplace_back(std::move(file))), message);
}

void CheckpointWriter::publish(const std::vector<std::uint64_t>& sizes) {
  const OutputSpec& spec = settings_.output;
  const Entry& top = manifest_.entries.front();
  const Metadata of_files{.mode = top.mode & 0666, .modified = claim_.written_at(), .group = top.group};
  for (std::size_t i = 1; i < manifest_.entries.size(); ++i) {
    Entry& entry = manifest_.entries[i];
    entry.size = sizes.at(i - 1);
    const PartialOutput place = place_of(entry);
    File file = File::open(place.path, O_RDONLY | O_NOFOLLOW, place.name);
    if (!has_header(file, entry.data)) throw read_back_error(place.name);
    place.finish_file(std::move(file), entry.encrypted_size(), of_files, false);
  }
  const Path manifest =
      claim_.complete_tree(seal_manifest(manifest_, key_, "manifest"), key_.envelope, of_files);
  static_cast<void>(
      read_own_manifest(File::open(manifest, O_RDONLY), key_));  // before an older checkpoint goes

  Staging& staging = claim_.staging();
  set_metadata(Folder(staging.partial(), spec.path).file(), {.mode = top.mode, .group = top.group});
  if (settings_.should_stop && settings_.should_stop()) throw stopped_by_caller(spec.path.native());
  if (!check_may_replace(spec)) return staging.publish_as(spec.path, {.durable = spec.sync});
  if (!spec.recipients.given() && name_exists(envelope_inside(spec.path))) {
    console_.warn(
        fmt::format("warning: {}: the checkpoint that it replaces had recipients, and the new one has none",
                    spec.path.native()));
  }
  staging.publish_over_folder(spec.path, spec.sync);
}

}  // namespace aes_cluster
