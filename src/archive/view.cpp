#include "archive/view.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "archive/trust.hpp"

namespace aes_cluster {

Location identify_in_place(const Path& path) {
  Location data = identify(path);
  data.check_exists();
  if (data.is_pipe())
    throw Error(ErrorKind::usage, path.native(), "is not a regular file, so it cannot be read in place",
                "save it to a file first");
  return data;
}

ArchiveView::ArchiveView(Location data, JobKey key, Console& console)
    : data_(std::move(data)),
      key_(std::move(key)),
      contents_(list(console)),
      around_message_(contents_.is_message() ? folder_around_message() : Manifest()),
      listed_(contents_.is_message() ? around_message_ : contents_.manifest),
      directory_(listed_) {
  if (contents_.shape == Shape::encrypted_tree) return;
  cipher_ = cipher_of(0);
  message_ = archive_->read(contents_, 0, posix_maker());
  if (const std::optional<Error> flaw = message_->flaw()) console.warn(*flaw);
  // Nothing is ever read of an empty file, so this is the only time to see that it is one.
  if (contents_.is_message() && entry(1).size == 0) open(1).check_end();
}

Contents ArchiveView::list(Console& console) {
  archive_ = open_archive(data_, likely_shape_of(data_, key_), {.in_place = true});
  Contents contents = archive_->list(key_, console);
  Console silent(false);  // nothing is restored, so nothing is lost
  limit_rights(contents, silent);
  for (const Error& failure : contents.failures) console.warn(failure);
  if (!contents.manifest.complete && contents.failures.empty())
    console.warn(
        fmt::format("warning: {}: is incomplete: the job that encrypted it had failures", contents.name));
  for (Entry& each : contents.manifest.entries) {
    if (each.kind == EntryKind::missing) each.size = 1;
  }
  return contents;
}

Manifest ArchiveView::folder_around_message() const {
  const Path whole = std::filesystem::absolute(data_.path / "").lexically_normal().parent_path();
  const std::string name = decrypted_name(whole, false).value_or(whole).filename();
  const Entry root{.path = "",
                   .mode = 0700,
                   .owner = geteuid(),
                   .group = getegid(),
                   .modified = contents_.metadata.modified,
                   .data = ""};
  Entry file = root;
  file.path = is_plain_name(name) ? name : whole.filename().native();
  file.kind = EntryKind::file;
  file.mode = contents_.metadata.mode;
  file.group = contents_.metadata.group.value_or(root.group);
  file.size = contents_.entry(0).size;
  return {.entries = {root, file}, .partial = {}};
}

void ArchiveView::warn_of_outward_links(Console& console) const {
  aes_cluster::warn_of_outward_links(contents_, console);
}

std::uint64_t ArchiveView::data_bytes(std::uint64_t index) const {
  return entry(index).kind == EntryKind::folder ? 0 : contents_.data_bytes(in_contents(index));
}

Cipher ArchiveView::cipher_of(std::uint64_t index) const {
  return key_.format->join(contents_.header_of(index), Direction::decrypt, contents_.name_of(index))
      .plan.cipher;
}

EntryReader ArchiveView::open(std::uint64_t index) const {
  if (entry(index).kind == EntryKind::missing) {
    throw Error(ErrorKind::incomplete, contents_.name_of(index), "is missing: it could not be encrypted",
                "complete the tree with encrypt --resume or encrypt --update");
  }
  if (message_) return {contents_, in_contents(index), cipher_, message_};
  return {contents_, index, cipher_of(index), open_message_of(index, posix_maker())};
}

std::unique_ptr<ItemReader> ArchiveView::open_message_of(std::uint64_t index, const StoreMaker& maker) const {
  return archive_->read(contents_, in_contents(index), maker);
}

Path ArchiveView::stored_in(std::uint64_t index) const {
  return message_ ? data_.path : Path(contents_.name_of(index));
}

Error ArchiveView::explain(const Error& error) const {
  const bool is_absent = error.system_cause() == ENOENT;
  if (!is_absent && error.code() != ExitCode::damaged) return error;
  // A header that is merely damaged, or that belongs to another key, fits nothing. So it counts as new only
  // if an envelope may have brought a new key.
  const std::optional<FirstHeader> now = FirstHeader::if_readable(data_.path);
  if (now && now->bytes != header() && (key_.from_envelope || now->fits(key_.key, key_.context)) &&
      !archive_->needs_header_copy()) {
    return {ErrorKind::changed, contents_.name, "has been updated or replaced since it was opened",
            "mount it or open it again"};
  }
  if (is_absent)
    return {ErrorKind::missing, error.path(), "is missing", "restore it, or recall it from tape"};
  if (error.kind() == ErrorKind::changed)
    return {ErrorKind::truncated, error.path(), "is shorter than it should be", "use another copy"};
  return error;
}

}  // namespace aes_cluster
