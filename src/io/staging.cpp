#include "io/staging.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>

#include "io/folder.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t largest_journal_bytes = 16 * mib;
// The journal goes first when they are removed, since without it the rest is never used.
constexpr std::array record_roles{"journal", "manifest", "progress", "folders"};
constexpr const char* temporary_role = "journal-new";

const Path& after_checking_companions(const Path& output, const ProtectedPaths& paths) {
  for (const char* role : record_roles) paths.check(companion_of(output, role));
  for (const char* role : probe_roles) paths.check(companion_of(output, role));
  for (const char* role : {"lock", "key", temporary_role}) paths.check(companion_of(output, role));
  return output;
}

bool is_id(std::string_view text) {
  return text.size() == 16 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

Staging::Staging(Path output, ProtectedPaths protected_paths, bool patient, bool as_folder)
    : output_(std::move(output)),
      protected_(std::move(protected_paths)),
      worked_in_(lies_inside(output_) ? std::make_unique<WorkedInFolder>(output_) : nullptr),
      lock_(after_checking_companions(output_, protected_), patient),
      found_leftovers_(lock_.abandoned_id() || link_status_of(path_of("journal"))) {
  try {
    remove_tree(path_of(temporary_role));
    abilities_ = probe_folder(output_, as_folder);
  } catch (const Error&) {
    if (lock_.abandoned_id()) lock_.leave_file();
    throw;
  }
}

Staging::~Staging() {
  if (id_.empty() && lock_.abandoned_id()) lock_.leave_file();
  if (id_.empty() || keeps_partial_) return;
  try {
    lock().check_now();
    remove_records();
    remove_tree(partial());
  } catch (const std::exception&) {
    lock_.leave_file();  // the next job tries again
  }
}

bool Staging::has_traces_of_a_job(const Path& output) {
  return link_status_of(companion_of(output, "lock")) || link_status_of(companion_of(output, "journal"));
}

std::optional<std::string> Staging::read_journal() const {
  const auto status = link_status_of(path_of("journal"));
  if (!status) return std::nullopt;
  std::vector<std::uint8_t> buffer(std::min(size_of(*status), largest_journal_bytes) + 1);
  try {
    return std::string(text_of(read_small_file(path_of("journal"), buffer, "a journal", ExitCode::failure)));
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::usage ? error.with_hint("run without --resume to start afresh") : error;
  }
}

bool Staging::holds(const std::string& id) const {
  const auto partial = is_id(id) ? link_status_of(partial_of(id)) : std::nullopt;
  const auto published = link_status_of(output_);
  // A job that was killed while it published through a hard link leaves one file under both names.
  return partial && !(published && same_file(*partial, *published));
}

void Staging::adopt(const std::string& id) {
  protected_.check(partial_of(id));
  open_up_folder(partial_of(id));  // a job that was killed while it published may have set its permissions
  id_ = id;
  keeps_partial_ = true;
}

std::vector<Path> Staging::leftover_partials(const std::string& journal_id) const {
  std::vector<std::string> ids{journal_id, lock_.abandoned_id().value_or("")};
  const std::string prefix = partial_of("").filename();
  if (faccessat(AT_FDCWD, folder_of(output_).c_str(), R_OK, AT_EACCESS) == 0) {
    for (const std::string& name : names_in(folder_of(output_))) {
      if (name.starts_with(prefix)) ids.push_back(name.substr(prefix.size()));
    }
  }
  std::vector<Path> partials;
  for (const std::string& id : ids) {
    if (is_id(id)) partials.push_back(partial_of(id));
  }
  return partials;
}

void Staging::start_afresh(const std::string& journal_id) {
  if (found_leftovers_) {
    remove_records();
    for (const Path& partial : leftover_partials(journal_id)) remove(partial);
  }
  id_ = lock_.id();
  keeps_partial_ = false;
}

void Staging::remove(const Path& path) const {
  protected_.check(path);
  remove_tree(path);
}

void Staging::remove_records() const {
  for (const char* role : record_roles) remove_tree(path_of(role));
  if (!keeps_key_) remove_tree(path_of("key"));
}

void Staging::write(std::string_view role, std::string_view bytes, const Metadata& metadata) {
  lock().check_now();
  // A kill just after this costs a stopped job's progress, and no data.
  if (!abilities_.replaces) remove_tree(path_of(role));
  write_whole(path_of(role), path_of(temporary_role), bytes_of(bytes), metadata,
              {.replace = true, .may_link = false});
  if (role == "journal") keep();
}

void Staging::note_folder_is_finished() {
  if (worked_in_) worked_in_->note_metadata();
}

void Staging::publish_as(const Path& target, Publishing how) {
  lock().check_now();
  how.may_link = abilities_.hard_links;
  how.reads_back = true;
  publish(partial(), target, how);
  discard();
}

// Where two names cannot be swapped, as on NFS and Lustre, the old folder steps aside first. A kill between
// the two renames leaves it whole, under a name that no later job clears away.
void Staging::publish_over_folder(const Path& target, bool durable) {
  lock().check_now();
  if (renameat2(AT_FDCWD, partial().c_str(), AT_FDCWD, target.c_str(), RENAME_EXCHANGE) == 0) {
    keep();  // the old one, until the new name is durable
    if (durable) sync_name(target);
    return discard();
  }
  if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
    throw file_error(target.native(), "replace it");
  const Path old = companion_of(target, "replaced-" + id_);
  if (std::rename(target.c_str(), old.c_str()) != 0) throw file_error(target.native(), "replace it");
  try {
    publish_as(target, {.durable = durable});
  } catch (const Error& error) {
    if (rename_if_free(AT_FDCWD, old.c_str(), AT_FDCWD, target.c_str()) == 0) throw;
    throw error.with_hint("what had that name is now " + old.native());
  }
  remove(old);
}

}  // namespace aes_cluster
