#include "run/tree/tree_files.hpp"

#include <fmt/core.h>

#include "io/sighting.hpp"

namespace aes_cluster {
namespace {

enum class Note : std::uint8_t { done, chunks, failed };

bool stops_every_file(const Error& error) {
  const int cause = error.system_cause();
  return cause == ENOSPC || cause == EDQUOT || cause == EROFS || cause == EMFILE || cause == ENOMEM;
}

}  // namespace

TreeFiles::TreeFiles(const Job& job, const Format& format, const Manifest& manifest, const Path& partial)
    : options_(job.options),
      format_(format),
      manifest_(manifest),
      input_(options_.input),
      local_input_(is_on_local_disk(input_.file())) {
  if (!options_.against.empty()) original_.emplace(options_.against);
  if (partial.empty()) return;
  output_.emplace(partial, options_.output);
  // A network file system need not pass syncfs on to its servers.
  sync_each_ = options_.sync && !is_on_local_disk(output_->file());
}

std::string TreeFiles::source_name(const Entry& entry) const {
  return input_.name_of(source_path(entry, options_.direction()));
}

File TreeFiles::open_source(const Entry& entry) const {
  return input_.open(source_path(entry, options_.direction()), O_RDONLY);
}

void TreeFiles::check_source(const File& file, const Entry& entry) const {
  const FileStatus status = file.status();
  if (!S_ISREG(status.st_mode)) throw changed_error(file.name());
  if (options_.direction() == Direction::encrypt) {
    if (!entry.same_version(Entry::from("", EntryKind::file, status))) throw changed_error(file.name());
    // A write through a mapping need not touch the times.
    if (local_input_ && has_writer(file) && is_on_local_disk(file)) {
      throw Error(ExitCode::damaged,
                  file.name() + ": is open for writing, and may have changed while it was being read",
                  "wait until it is closed");
    }
    return;
  }
  if (std::cmp_not_equal(status.st_size, encrypted_size(entry))) throw changed_error(file.name());
  std::array<std::uint8_t, cobblestone_header_bytes> header{};
  file.read_at(0, header);
  if (text_of(header) == entry.data) return;
  throw Error(
      ExitCode::damaged,
      file.name() +
          ": is not the file that the manifest lists: it was swapped or replaced, or its header is damaged",
      "restore it from another copy of the tree");
}

Plan TreeFiles::plan_of(const Entry& entry) const {
  const std::string name = source_name(entry);
  Plan plan = format_.join(entry.data, options_.direction(), name).plan;
  set_input_size(plan, options_.direction() == Direction::encrypt ? entry.size : encrypted_size(entry), name);
  return plan;
}

std::optional<File> TreeFiles::open_original(const Entry& entry) const {
  return original_ ? std::optional(original_->open(entry.path, O_RDONLY)) : std::nullopt;
}

DifferenceError TreeFiles::difference_from_original(const Entry& entry) const {
  return [this, &entry](std::uint64_t at) {
    return Error(
        ExitCode::damaged,
        fmt::format("{}: differs from {} at byte {}", source_name(entry), original_->name_of(entry.path), at),
        "keep the original");
  };
}

void TreeFiles::finish_target(File& file, const Entry& entry) const {
  restore_metadata(file, entry, options_.direction());
  if (sync_each_) file.sync();
  file.close();
}

bool TreeFiles::attempt(std::uint64_t index, const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (stops_every_file(error)) throw;
    const std::lock_guard lock(mutex_);
    notes_.add(Note::failed, index, error.code(), std::string(error.what()), error.hint());
    return false;
  }
}

void TreeFiles::note_done(std::uint64_t index, const std::string& header) {
  const std::lock_guard lock(mutex_);
  notes_.add(Note::done, index, header);
}

void TreeFiles::note_chunks(std::uint64_t index, Range chunks) {
  const std::lock_guard lock(mutex_);
  notes_.add(Note::chunks, index, chunks);
}

std::string TreeFiles::take_notes() { return std::exchange(notes_, {}).take(); }

void apply_notes(std::string_view notes, Ledger& ledger, std::map<std::uint64_t, RangeSet>& covered) {
  for (Deserializer in(notes); !in.empty();) {
    const auto note = in.next<Note>();
    const auto index = in.next<std::uint64_t>();
    const bool live = ledger.status.at(index) != Status::skipped;
    if (note == Note::failed) {
      const auto code = in.next<ExitCode>();
      const auto message = in.next<std::string>();
      ledger.fail(index, {code, message, in.next<std::string>()});
    } else if (note == Note::chunks) {
      const auto chunks = in.next<Range>();
      if (live) covered[index].add(chunks);
      if (live) ledger.manifest.partial[index].add(chunks);
    } else if (auto header = in.next<std::string>(); live) {
      ledger.manifest.entries[index].data = std::move(header);
      ledger.manifest.partial.erase(index);
      ledger.status[index] = Status::staged;
    }
  }
}

}  // namespace aes_cluster
