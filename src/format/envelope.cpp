#include "format/envelope.hpp"

#include <fmt/core.h>

#include "core/openssl.hpp"
#include "core/units.hpp"
#include "format/encrypted_tree.hpp"
#include "io/folder.hpp"
#include "io/parts.hpp"
#include "io/publish.hpp"
#include "keys/age.hpp"

namespace aes_cluster {
namespace {

std::unique_ptr<Format> format_of(const FirstHeader& header, const Key& key, const std::string& context) {
  return header.of_manifest ? manifest_format(key, "manifest", context) : make_cobblestone(key, context);
}

bool is_folder(const Path& path) {
  const auto status = status_of(path);
  return status && S_ISDIR(status->st_mode);
}

}  // namespace

FirstHeader FirstHeader::of(const Path& data) {
  const bool folder = is_folder(data);
  const bool tree = folder && !holds_parts(data);
  const File file = tree ? open_manifest(data) : File::open(folder ? data / part_name(0) : data, O_RDONLY);
  return {first_bytes(file, cobblestone_header_bytes), file.name(), tree};
}

std::optional<FirstHeader> FirstHeader::if_readable(const Path& data) try {
  return of(data);
} catch (const Error& error) {
  if (error.system_cause() == EIO) throw;
  return std::nullopt;
}

bool FirstHeader::fits(const Key& key, const std::string& context) const {
  const auto fits_file = [&](const std::string& header) {
    return make_cobblestone(key, context)->recognises(header);
  };
  return is_cobblestone_key(key) &&
         (format_of(*this, key, context)->recognises(bytes) || std::ranges::any_of(of_files, fits_file));
}

void FirstHeader::check(const Key& key, const std::string& context) const {
  static_cast<void>(format_of(*this, key, context)->join(bytes, Direction::decrypt, name));
}

Path envelope_beside(const Path& file) { return Path(file) += ".key.age"; }

Path envelope_inside(const Path& folder) { return name_beside_folders(folder / "aes_cluster.key.age"); }

Path envelope_of(const Path& data) {
  if (is_folder(data)) return envelope_inside(data);
  std::error_code unreachable;
  const bool follows = !name_exists(envelope_beside(data)) && std::filesystem::is_symlink(data, unreachable);
  const Path real = follows ? std::filesystem::canonical(data, unreachable) : Path();
  return envelope_beside(real.empty() ? data : real);
}

Path spare_envelope(const Path& envelope, const FirstHeader& header) {
  return companion_of(envelope, "for-" + sha256_hex(header.bytes).substr(0, 16));
}

std::optional<Path> find_envelope(const Path& envelope, const FirstHeader& header) {
  if (envelope.empty()) return std::nullopt;
  for (const Path& path : {spare_envelope(envelope, header), envelope}) {
    if (name_exists(path)) return path;
  }
  return std::nullopt;
}

bool has_spare_envelope(const Path& envelope) {
  const std::string prefix = companion_of(envelope, "for-").filename();
  return std::ranges::any_of(names_in(folder_of(envelope)), [&](const std::string& name) {
    return name.starts_with(prefix) && !name.ends_with("-new");
  });
}

Path keep_old_envelope(const Path& envelope, std::string_view bytes) {
  Path kept = companion_of(envelope, "old-" + sha256_hex(bytes).substr(0, 16));
  const Path temporary = Path(kept) += "-new";
  remove_tree(temporary);
  write_whole(kept, temporary, bytes_of(bytes), {.mode = 0600}, {.replace = true, .may_link = false});
  return kept;
}

void settle_envelope(const Path& envelope, const FirstHeader& header) {
  const Path spare = spare_envelope(envelope, header);
  if (!name_exists(spare)) return;
  if (name_exists(envelope)) {
    if (const std::string old = read_envelope(envelope); old != read_envelope(spare))
      keep_old_envelope(envelope, old);
  }
  sync_name(header.name);  // or a crash could bring back the old data, without its envelope
  publish(spare, envelope, {.replace = true, .irrevocable = true, .may_link = false});
}

bool name_exists(const Path& path) try {
  return link_status_of(path).has_value();
} catch (const Error& error) {
  if (error.system_cause() != ENAMETOOLONG) throw;
  return false;
}

std::string read_envelope(const Path& path) {
  const auto status = status_of(path);
  if (status && (!S_ISREG(status->st_mode) || size_of(*status) > envelope_limit)) {
    throw Error(
        ErrorKind::wrong_key, path.native(),
        fmt::format("is not an envelope, which is a regular file of up to {}", show_size(envelope_limit)),
        "restore it from another copy; one that comes through a pipe goes with --key-file");
  }
  const File file = File::open(path, O_RDONLY);
  return first_bytes(file, std::min(size_of(file.status()), envelope_limit));
}

Error mismatched_envelope_error(const Path& envelope, const FirstHeader& header) {
  return {ErrorKind::wrong_key, header.name,
          fmt::format(
              "the key in {} does not open it: a wrong context, another file's envelope, or a damaged header",
              envelope.native()),
          "use the --context that encrypted it, and the envelope that was made with it"};
}

Error missing_envelope_error(const Path& envelope, std::string_view data) {
  if (envelope.empty())
    return {ErrorKind::wrong_key, data, "a pipe brings no envelope", "name it with --envelope"};
  return {ErrorKind::wrong_key, data, fmt::format("its envelope, {}, is missing", envelope.native()),
          "an envelope must travel with its data: copy it here, or name it with --envelope. Data that was "
          "encrypted with a key file has none, and needs --key-file"};
}

}  // namespace aes_cluster
