#include "envelope/rewrap.hpp"

#include "envelope/envelope_file.hpp"
#include "envelope/envelope_lock.hpp"
#include "io/folder.hpp"
#include "io/publish.hpp"
#include "io/time_of_writing.hpp"
#include "keys/age.hpp"
#include "keys/derive.hpp"

namespace aes_cluster {
namespace {

// A tree or a folder of parts has its input's permissions, which may not let even its owner write in it.
void replace_in_closed_folder(const Path& folder, const std::function<void()>& replace) {
  const File opened = File::open(folder, O_RDONLY | O_DIRECTORY);
  const mode_t mode = opened.status().st_mode & 07777;
  if ((mode & S_IWUSR) != 0) return replace();
  const auto close_again = [&] { return fchmod(opened.descriptor(), mode) == 0; };
  open_up_folder(folder / "");
  try {
    replace();
  } catch (const Error&) {
    close_again();  // the first failure is the one to report
    throw;
  }
  if (!close_again()) throw file_error(folder.native(), "set its permissions");
}

void replace_envelope(const Path& envelope, const std::string& bytes, bool inside_data) {
  const FileStatus old = File::open(envelope, O_RDONLY).status();
  const Path temporary = companion_of(envelope, "new");
  const auto replace = [&] {
    remove_tree(temporary);
    write_whole(envelope, temporary, bytes_of(bytes),
                {.mode = old.st_mode & 0666, .modified = time_of_writing({envelope}), .group = old.st_gid},
                {.replace = true, .irrevocable = true, .may_link = false});
  };
  inside_data ? replace_in_closed_folder(folder_of(envelope), replace) : replace();
}

}  // namespace

Rewrapped rewrap(const Path& input, const KeySpec& keys, const RecipientSpec& to, Console& console) {
  const std::vector<std::string> recipients = read_recipients(to);
  const Location data = input.empty() ? Location() : identify(input);
  const auto first_header = [&] { return input.empty() ? std::nullopt : std::optional(data.first_header()); };
  static_cast<void>(first_header());  // a mistyped name is reported before it gets a lock

  Path envelope = keys.envelope_of(data);
  if (keys.envelope.empty() && envelope != data.envelope()) {
    throw Error(ErrorKind::usage, input.native(),
                "is a file of a tree, all of whose files share one envelope",
                "to let the recipients open them all, rewrap " + folder_of(envelope).native() +
                    "; to give them this file alone, rekey it");
  }
  const bool inside_data = keys.envelope.empty() && data.is_folder();
  // Replacing a link would leave the old envelope where it is. One that came with a tree is not followed.
  if (!inside_data && std::filesystem::is_symlink(envelope))
    envelope = std::filesystem::weakly_canonical(envelope);

  const EnvelopeLock lock(envelope, false);
  const auto header = first_header();
  if (header && !inside_data) settle_envelope(envelope, *header);
  if (!header && has_spare_envelope(envelope)) {
    throw Error(ErrorKind::usage, envelope.native(), "a job was cut off while it replaced this envelope",
                "add --input with the data, which tells the old envelope from the new");
  }
  if (!name_exists(envelope) && header) {
    const Error error = missing_envelope_error(envelope, input.native());
    throw error.with_hint(
        "copy it here, or name it with --envelope; data that was encrypted with a key file has "
        "none, and moves to recipients with rekey");
  }

  Identities identities(keys.identities);
  const Warn warn = [&](std::string_view text) { console.warn(text); };
  const Key key = open_envelope(read_envelope(envelope), envelope.native(), identities, warn).key;
  if (header && !header->fits(key, keys.format.context)) throw mismatched_envelope_error(envelope, *header);
  const std::string bytes = seal_envelope(key, recipients, warn);
  lock.check_now();
  replace_envelope(envelope, bytes, inside_data);
  return {envelope, recipients.size(), fingerprint_of(key)};
}

}  // namespace aes_cluster
