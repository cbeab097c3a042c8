#include "run/tree/progress.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "core/openssl.hpp"
#include "run/resume.hpp"
#include "run/tree/survey.hpp"

namespace aes_cluster {
namespace {

constexpr const char* tree_stamp = "a tree";

bool holds_whole(const Folder& folder, const Entry& entry, Direction direction) {
  const auto status = folder.status_of(target_path(entry, direction));
  return status && S_ISREG(status->st_mode) && std::cmp_equal(status->st_size, target_size(entry, direction));
}

// A job that was killed while it merged may have put a newer file in its place.
bool holds_sealed(const Folder& folder, const Entry& entry) try {
  std::array<std::uint8_t, cobblestone_header_bytes> header{};
  folder.open(encrypted_path(entry), O_RDONLY).read_at(0, header);
  return holds_whole(folder, entry, Direction::encrypt) && text_of(header) == entry.data;
} catch (const Error& error) {
  if (error.code() == ExitCode::failure && error.system_cause() != ENOENT) throw;
  return false;
}

// The published file may be the only copy of what the input held before.
void supersede(const Options& options, std::uint64_t index, Entry earlier, Ledger& ledger) {
  Entry now = ledger.manifest.entries[index];
  now.changed = earlier.changed;  // which chmod moves too
  if (!options.force && !now.same_version(earlier)) {
    ledger.fail(index, {ExitCode::damaged,
                        (options.input / now.path).native() + ": has changed since it was encrypted",
                        "add --force to replace the earlier version"});
  }
  ledger.superseded.emplace(index, std::move(earlier));
}

// What is gone from the input stays in the tree: it may have been deleted because it was safe there.
void keep_encrypted(const Options& options, Manifest earlier, Ledger& ledger) {
  const Folder output(options.output);
  const auto index = ledger.index_by_path();
  for (Entry& entry : earlier.entries) {
    if (entry.kind == EntryKind::missing) continue;
    const bool there = entry.kind != EntryKind::file || holds_sealed(output, entry);
    const auto found = index.find(entry.path);
    if (found == index.end()) {
      ledger.add(entry, Status::published);
      if (there) continue;
      // It stays in the manifest, so that the loss is reported every time.
      ledger.superseded.emplace(ledger.status.size() - 1, entry);
      ledger.fail(ledger.status.size() - 1, {ExitCode::damaged,
                                             output.name_of(encrypted_path(entry)) +
                                                 ": is missing or changed, and its original is gone",
                                             "restore either"});
      continue;
    }
    Entry& now = ledger.manifest.entries[found->second];
    if (now.kind != entry.kind && now.kind != EntryKind::missing) {
      throw Error(ExitCode::damaged,
                  fmt::format("{}: cannot resume: it has become another kind of file",
                              (options.input / now.path).native()),
                  "rename it, or encrypt to another --output");
    }
    if (there &&
        (now.kind == EntryKind::missing || (now.kind == EntryKind::file && now.same_version(entry)))) {
      now = entry;  // a copy, which leaves the path's characters where the index has them
      ledger.status[found->second] = Status::published;
    } else if (there && now.kind == EntryKind::file) {
      supersede(options, found->second, std::move(entry), ledger);
    }
  }
}

void keep_decrypted(const Options& options, Ledger& ledger) {
  const Folder output(options.output);
  for (std::uint64_t i = 0; i < ledger.status.size(); ++i) {
    const Entry& entry = ledger.manifest.entries[i];
    const auto status = ledger.status[i] == Status::waiting ? output.status_of(entry.path) : std::nullopt;
    if (!status) continue;
    const Error differs(ExitCode::failure,
                        output.name_of(entry.path) + ": already exists, and is not what was decrypted",
                        "move it away");
    if (entry.kind == EntryKind::folder) {
      if (!S_ISDIR(status->st_mode)) throw Error(differs);
    } else if (entry.kind == EntryKind::link
                   ? S_ISLNK(status->st_mode) && output.read_link(entry.path) == entry.data
                   : holds_whole(output, entry, Direction::decrypt) &&
                         status->st_mtime == entry.modified.tv_sec) {
      ledger.status[i] = Status::published;
    } else {
      ledger.fail(i, differs);
    }
  }
}

void keep_staged(const TreeIdentity& tree, const Staging& staging, const Folder& partial, Ledger& ledger) {
  Manifest progress = read_manifest(File::open(staging.progress(), O_RDONLY), tree.key,
                                    "progress " + staging.id(), tree.options.context);
  const auto index = ledger.index_by_path();
  for (std::uint64_t i = 0; i < progress.entries.size(); ++i) {
    const Entry& entry = progress.entries[i];
    const auto found = index.find(entry.path);
    if (found == index.end() || !ledger.is_file(found->second, Status::waiting)) continue;
    Entry& now = ledger.manifest.entries[found->second];
    if (!now.same_version(entry) || !holds_whole(partial, entry, tree.options.direction())) continue;
    now.data = entry.data;
    if (progress.partial.contains(i)) {
      ledger.manifest.partial[found->second] = progress.partial[i];
      std::filesystem::permissions(staging.partial() / target_path(entry, tree.options.direction()),
                                   std::filesystem::perms{0600});
    } else {
      ledger.status[found->second] = Status::staged;
    }
  }
}

// Whatever is done again gets a new salt, so it must get a new file too.
void remove_the_rest(const Staging& staging, const Folder& partial, const Ledger& ledger,
                     Direction direction) {
  std::unordered_set<std::string> kept;
  for (std::uint64_t i = 0; i < ledger.status.size(); ++i) {
    const Entry& entry = ledger.manifest.entries[i];
    const bool folder = entry.kind == EntryKind::folder && ledger.status[i] != Status::skipped;
    if (folder || ledger.is_file(i, Status::staged) || ledger.manifest.partial.contains(i))
      kept.insert(target_path(entry, direction) + (folder ? "/" : ""));
  }
  const auto visit = [&](const std::string& path, const FileStatus& status) {
    if (kept.contains(S_ISDIR(status.st_mode) ? path + "/" : path)) return true;
    std::filesystem::remove_all(staging.partial() / path);
    return false;
  };
  partial.walk(visit, [](const std::string& /*path*/, const Error& error) { throw error; });
}

}  // namespace

Path incomplete_mark(const Options& options) { return companion_of(options.output, "incomplete"); }

std::string incomplete_text(const TreeIdentity& tree) {
  return fmt::format("This tree was decrypted with failures. decrypt --resume completes it.\nSource: {}\n",
                     sha256_hex(tree.source));
}

bool take_up_published(const TreeIdentity& tree, Ledger& ledger) {
  const Options& options = tree.options;
  const auto status = options.resume ? status_of(options.output) : std::nullopt;
  if (!status || !S_ISDIR(status->st_mode)) return false;
  if (options.operation == Operation::decrypt) {
    std::array<std::uint8_t, 1024> buffer{};
    const Path mark = incomplete_mark(options);
    if (!link_status_of(mark) ||
        text_of(read_small_file(mark, buffer, "a mark", ExitCode::failure)) != incomplete_text(tree))
      return false;
    keep_decrypted(options, ledger);
    return true;
  }
  if (!link_status_of(manifest_path(options.output))) return false;
  const File file = open_manifest(options.output);
  Manifest earlier = read_manifest(file, tree.key, "manifest", options.context);
  check_structure(earlier, file.name());
  if (earlier.complete) return false;
  if (const std::string& source = earlier.entries[0].data; source != ledger.manifest.entries[0].data) {
    throw Error(ExitCode::usage,
                fmt::format("{}: cannot resume: it was made from {}", options.output.native(), source),
                "resume with that input, or choose another --output");
  }
  keep_encrypted(options, std::move(earlier), ledger);
  return true;
}

void take_up_staged(const TreeIdentity& tree, Staging& staging, Ledger& ledger) {
  const Options& options = tree.options;
  const std::optional<Journal> journal =
      resume_or_start(options, staging, tree.key, tree_stamp + sha256_hex(tree.source));
  if (!journal && mkdir(staging.partial().c_str(), 0700) != 0)
    throw file_error(options.output.native(), "create it");
  const Folder partial(staging.partial(), options.output);
  if (journal) {
    keep_staged(tree, staging, partial, ledger);
    save_progress(tree, staging, ledger);  // the old record must not vouch for a file that is made anew
    remove_the_rest(staging, partial, ledger, options.direction());
  }
  for (std::uint64_t i = 1; i < ledger.status.size(); ++i) {
    const Entry& entry = ledger.manifest.entries[i];
    if (entry.kind == EntryKind::folder && ledger.status[i] != Status::skipped)
      partial.make_folder(entry.path);
  }
}

void save_progress(const TreeIdentity& tree, Staging& staging, const Ledger& ledger) {
  Manifest progress;
  for (std::uint64_t i = 0; i < ledger.status.size(); ++i) {
    const auto partial = ledger.manifest.partial.find(i);
    const bool begun = partial != ledger.manifest.partial.end() && !partial->second.empty();
    if (begun) progress.partial[progress.entries.size()] = partial->second;
    if (begun || ledger.is_file(i, Status::staged)) progress.entries.push_back(ledger.manifest.entries[i]);
  }
  staging.write_progress(seal_manifest(progress, tree.key, "progress " + staging.id(), tree.options.context));
  const Journal journal{
      staging.id(), journal_settings(tree.options), "", tree_stamp + sha256_hex(tree.source), {}};
  staging.write_journal(write_journal(journal, tree.key));
}

}  // namespace aes_cluster
