#include "envelope/envelope_file.hpp"

#include <fmt/core.h>

#include "core/openssl.hpp"
#include "core/units.hpp"
#include "io/folder.hpp"
#include "io/publish.hpp"
#include "keys/age.hpp"

namespace aes_cluster {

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
    return {ErrorKind::wrong_key, data, "is a pipe, so no envelope can be found beside it",
            "name the envelope with --envelope"};
  return {ErrorKind::wrong_key, data, fmt::format("its envelope, {}, is missing", envelope.native()),
          "an envelope must travel with its data: copy it here, or name it with --envelope. Data that was "
          "encrypted with a key file has none, and needs --key-file"};
}

}  // namespace aes_cluster
