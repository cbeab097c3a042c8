#include "keys/key_source.hpp"

#include <fmt/core.h>

#include <ctime>

#include "io/file_system.hpp"
#include "io/publish.hpp"
#include "keys/derive.hpp"

namespace aes_cluster {
namespace {

bool is_default_key(const Path& path) {
  const auto default_path = default_key_path();
  std::error_code absent;
  return default_path && (path == *default_path || std::filesystem::equivalent(path, *default_path, absent));
}

// A job that started a moment earlier may have named the key without yet syncing its folder.
void make_durable_if_new(const Path& path) {
  const auto status = status_of(path);
  constexpr std::time_t recent_seconds = 600;
  if (status && std::time(nullptr) - status->st_ctime < recent_seconds) sync_name(path);
}

// The start is read into memory that is wiped. Only an envelope has more, and that is no secret.
FoundKey read_key_or_envelope(const Path& path, KeyUse use, Identities& identities, const Warn& warn) try {
  const File file = File::open(path, O_RDONLY);
  Secret<key_file_limit + 1> buffer(key_file_limit + 1);
  const ConstBytes start = buffer.bytes().first(file.read_next(buffer.bytes()));
  if (!is_age_file(text_of(start))) return {parse_key(start, path.native(), use)};
  if (identities.empty() && !needs_passphrase(text_of(start))) {
    throw Error(ErrorKind::usage, path.native(), "not a key: it is an age file",
                "if it holds a key, add the --identity that opens it");
  }
  std::vector<std::uint8_t> rest(envelope_limit);
  rest.resize(file.read_next(rest));
  return {
      open_envelope(std::string(text_of(start)).append(text_of(rest)), path.native(), identities, warn, use)
          .key,
      true};
} catch (const Error& error) {
  if (error.system_cause() == 0) throw;
  throw error.with_code(ExitCode::usage);
}

}  // namespace

Path key_path(const Path& key_file) { return key_file.empty() ? usual_key_path() : key_file; }

FoundKey obtain_key(const KeyRequest& request, Identities& identities, const Warn& warn) {
  const Path path = key_path(request.key_file);
  refuse_secret_as_name(path, "the key file");
  if (!request.may_be_default && is_default_key(path)) {
    throw Error(ExitCode::usage,
                "--format raw never uses the default key, which a repeated IV would endanger",
                "make another with aes_cluster keygen --output FILE, and pass it with --key-file");
  }
  const bool is_named = !request.key_file.empty() || environment_key_path();
  if (!is_named && request.may_create) {
    if (request.dry_run && !link_status_of(path)) return {Key(32)};
    if (const auto created = create_and_announce_key(path, 256, warn)) return {*created};
    if (request.durable) make_durable_if_new(path);
  } else if (!is_named && !link_status_of(path)) {
    throw Error(ErrorKind::usage, path.native(), "there is no default key",
                "name the key that encrypted this with --key-file, or restore it from your backup");
  }

  const FoundKey key = read_key_or_envelope(path, request.use, identities, warn);
  const auto status = status_of(path);
  if (!key.from_envelope && status && S_ISREG(status->st_mode) && (status->st_mode & 044) != 0)
    warn(
        fmt::format("warning: {}: other users can read this key; chmod 600 makes it private", path.native()));
  return key;
}

Key obtain_resume_key(bool dry_run) {
  const std::optional<Path> default_key = default_key_path();
  if (!default_key) {
    throw Error(ExitCode::usage, "rekey has no folder in which to keep its key for --resume",
                "set HOME or XDG_CONFIG_HOME");
  }
  const Path path = folder_of(*default_key) / "resume-key";
  if (!link_status_of(path)) {
    if (dry_run) return Key(32);
    create_key_folder(folder_of(path));
    if (const auto created = create_key_file(path, 256)) return *created;
  }
  return read_key_file(path);
}

std::optional<Key> create_and_announce_key(const Path& path, std::size_t bits, const Warn& warn) {
  if (path == default_key_path()) create_key_folder(folder_of(path));
  std::optional<Key> key = create_key_file(path, bits);
  if (!key) return key;
  warn(fmt::format(
      "created the key {} (fingerprint {}). Back it up now: nothing that it encrypts can be read without it",
      path.native(), fingerprint_of(*key)));
  if (is_on_volatile_storage(File::open(path, O_RDONLY)))
    warn(
        "warning: that key is on tmpfs or a container's overlay, and will be gone when the machine or the "
        "container is");
  return key;
}

void check_holds_no_key(const Path& path) {
  const auto status = link_status_of(path);
  if (!status || !S_ISREG(status->st_mode)) return;
  try {
    const bool is_envelope = path.filename().native().find(".key.age") != std::string::npos &&
                             is_age_file(first_bytes(File::open(path, O_RDONLY), key_file_limit));
    const bool is_identity = size_of(*status) <= identity_file_limit &&
                             holds_private_key(first_bytes(File::open(path, O_RDONLY), size_of(*status)));
    if (!is_envelope && !is_identity && std::cmp_equal(read_key_file(path).size(), status->st_size)) return;
  } catch (const Error&) {
    return;  // no key, or none that this user could have used
  }
  throw Error(ErrorKind::usage, path.native(), "refusing to write there: it holds a key",
              "choose another path; --force does not change this");
}

std::optional<std::string> key_path_within(const Path& tree, const Path& key_file) {
  const auto resolved = [](const Path& path) {
    std::error_code absent;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), absent);
  };
  const Path inside = resolved(key_path(key_file)).lexically_relative(resolved(tree));
  if (inside.empty() || *inside.begin() == "..") return std::nullopt;
  return inside.native();
}

Error key_inside_error(std::string_view key, const Path& tree) {
  return {ErrorKind::usage, key,
          fmt::format("the key in use lies inside {}, and would be locked in with the data", tree.native()),
          "keep the key elsewhere, or leave it out with --exclude"};
}

}  // namespace aes_cluster
