#include "archive/view.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "archive/trust.hpp"
#include "io/parts.hpp"

namespace aes_cluster {
namespace {

// A file that is listed fails when it is read. One whose very name is lost would be left out of a copy in
// silence.
void check_losses_show(const Contents& contents, Console& console) {
  if (contents.shape == Shape::pack) {
    throw Error(ErrorKind::damaged, contents.name,
                "its index is damaged, and so are some of its tar headers, or they are absent; so not all "
                "its files could be shown",
                "recall any part that is on tape, or use another copy; decrypt --unpack --salvage restores "
                "what is left");
  }
  if (std::ranges::count(contents.manifest.entries, EntryKind::missing, &Entry::kind) == 0) {
    throw Error(ErrorKind::incomplete, contents.name, "is incomplete, and does not say which files it lacks",
                "complete it with encrypt --resume or encrypt --update; decrypt restores what it holds");
  }
  console.warn(
      fmt::format("warning: {}: is incomplete: the job that encrypted it had failures", contents.name));
}

}  // namespace

Location identify_in_place(const Path& path) {
  Location data = identify(path);
  data.check_exists();
  if (data.kind == PathKind::folder) {
    throw Error(ErrorKind::missing, path.native(),
                "has no manifest: it is not encrypted, or is not the top folder of a tree, or the manifest "
                "is missing",
                "name the folder that holds aes_cluster.manifest; if that is lost, decrypt --salvage does "
                "without it");
  }
  if (data.is_pipe())
    throw Error(ErrorKind::usage, path.native(), "is not a regular file, so it cannot be read in place",
                "save it to a file first");
  return data;
}

// Passes every call on to a reader that may be replaced at any time.
class ArchiveView::SharedReader final : public ItemReader {
 public:
  explicit SharedReader(std::shared_ptr<ItemReader> reader) : reader_(std::move(reader)) {}

  void replace(std::shared_ptr<ItemReader> reader) {
    const std::lock_guard lock(mutex_);
    reader_.swap(reader);
  }

  std::optional<LoadedFragment> read(const Plan& plan, Range units, Bytes buffer) override {
    return present()->read(plan, units, buffer);
  }
  [[nodiscard]] bool check_unchanged() const override { return present()->check_unchanged(); }
  [[nodiscard]] std::optional<Error> flaw() const override { return present()->flaw(); }

 private:
  [[nodiscard]] std::shared_ptr<ItemReader> present() const {
    const std::lock_guard lock(mutex_);
    return reader_;
  }

  mutable std::mutex mutex_;
  std::shared_ptr<ItemReader> reader_;
};

ArchiveView::ArchiveView(Location data, JobKey key, Console& console)
    : data_(std::move(data)),
      key_(std::move(key)),
      contents_(list(console)),
      around_message_(contents_.is_message() ? folder_around_message() : Manifest()),
      listed_(contents_.is_message() ? around_message_ : contents_.manifest),
      directory_(listed_) {
  if (contents_.shape == Shape::encrypted_tree) return;
  cipher_ = contents_.cipher_of(0, *key_.format);
  message_ = std::make_shared<SharedReader>(archive_->read(contents_, 0, posix_maker()));
  if (const std::optional<std::uint64_t> part = archive_->part_at_cut()) {
    lack_of_end_.emplace(ErrorKind::missing, (data_.path / part_name(*part)).native(),
                         "is missing or cut short, so the end is not known; reads beyond what is here now "
                         "fail until the data is mounted or opened again",
                         "recall it, and the parts after it");
  }
  if (const std::optional<Error> flaw = lack_of_end_ ? lack_of_end_ : message_->flaw()) console.warn(*flaw);
  // Nothing is ever read of an empty file, so this is the only time to see that it is one.
  if (contents_.is_message() && entry(1).size == 0) open(1).check_end();
}

Contents ArchiveView::list(Console& console) {
  archive_ = open_archive(data_, likely_shape_of(data_, key_), {.in_place = true});
  Contents contents = archive_->list(key_, console);
  Console silent(false);  // nothing is restored, so nothing is lost
  limit_rights(contents, silent);
  if (!contents.manifest.complete) check_losses_show(contents, console);
  for (const Error& failure : contents.failures) console.warn(failure);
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

EntryReader ArchiveView::open(std::uint64_t index) const {
  if (entry(index).kind == EntryKind::missing) {
    throw Error(ErrorKind::incomplete, contents_.name_of(index), "is missing: it could not be encrypted",
                "complete the tree with encrypt --resume or encrypt --update");
  }
  if (message_) return {contents_, in_contents(index), cipher_, message_};
  return {contents_, index, contents_.cipher_of(index, *key_.format), open_message_of(index, posix_maker())};
}

std::unique_ptr<ItemReader> ArchiveView::open_message_of(std::uint64_t index, const StoreMaker& maker) const {
  return archive_->read(contents_, in_contents(index), maker);
}

Path ArchiveView::stored_in(std::uint64_t index) const {
  return message_ ? data_.path : Path(contents_.name_of(index));
}

// A header that is merely damaged fits no key, and nor does one with another key. So such a header counts as
// new only if an envelope may have brought that key.
bool ArchiveView::has_been_replaced() const {
  const std::optional<FirstHeader> now = FirstHeader::if_readable(data_.path);
  return now && now->bytes != header() && (key_.from_envelope || now->fits(key_.key, key_.context)) &&
         !archive_->needs_header_copy();
}

// rsync and mv restore a file under a new inode. Whatever else has the name by now must not take the place of
// what is open, which still serves the other reads.
void ArchiveView::reopen() const {
  if (!message_) return;
  const std::optional<FirstHeader> now = FirstHeader::if_readable(data_.path);
  if (now && (now->bytes == header() || archive_->needs_header_copy()))
    message_->replace(archive_->read(contents_, 0, posix_maker()));
}

void ArchiveView::attempt(const std::function<void()>& read) const {
  for (bool is_last_try = false;; is_last_try = true) {
    try {
      if (is_last_try) reopen();
      return read();
    } catch (const Error& error) {
      if (error.system_cause() != ENOENT && error.system_cause() != ESTALE &&
          error.code() != ExitCode::damaged)
        throw;
      if (is_last_try) throw explain(error);
    }
  }
}

Error ArchiveView::explain(const Error& error) const {
  if (has_been_replaced())
    return {ErrorKind::changed, contents_.name, "has been updated or replaced since it was opened",
            "mount it or open it again"};
  if (error.system_cause() == ENOENT)
    return {ErrorKind::missing, error.path(), "is missing", "restore it, or recall it from tape"};
  if (error.kind() == ErrorKind::changed)
    return {ErrorKind::truncated, error.path(), "is shorter than it should be", "use another copy"};
  return lack_of_end_.value_or(error);
}

}  // namespace aes_cluster
