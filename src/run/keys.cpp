#include "run/keys.hpp"

#include <fmt/core.h>

#include "io/publish.hpp"
#include "io/sighting.hpp"
#include "keys/derive.hpp"
#include "keys/key_file.hpp"

namespace aes_cluster {
namespace {

bool is_default_key(const Path& path) {
  const auto default_path = default_key_path();
  std::error_code absent;
  return default_path && (path == *default_path || std::filesystem::equivalent(path, *default_path, absent));
}

// A job that started a moment earlier may have named the key without yet syncing its folder.
void wait_until_durable(const Path& path) {
  const auto status = status_of(path);
  constexpr std::time_t recent_seconds = 600;
  if (status && std::time(nullptr) - status->st_ctime < recent_seconds) sync_folder(folder_of(path));
}

}  // namespace

Path key_path(const Path& key_file) { return key_file.empty() ? usual_key_path() : key_file; }

ProtectedPaths protected_settings(const Options& options) {
  ProtectedPaths paths;
  if (!options.key_file.empty()) paths.add(options.key_file, "the key file");
  if (const auto path = environment_key_path()) paths.add(*path, "the key in AES_CLUSTER_KEY_FILE");
  if (const auto path = default_key_path()) paths.add(*path, "the default key");
  if (!options.files_from.empty()) paths.add(options.files_from, "the list of files");
  if (!options.config.empty()) paths.add(options.config, "the configuration");
  return paths;
}

namespace {

Key read_or_create_key(const Job& job) {
  const Options& options = job.options;
  const Path path = key_path(options.key_file);
  if (options.format == FormatKind::raw && is_default_key(path)) {
    throw Error(ExitCode::usage,
                "--format raw never uses the default key, which a repeated IV would endanger",
                "make another with aes_cluster keygen --output FILE, and pass it with --key-file");
  }
  if (!options.key_file.empty() || environment_key_path())
    return read_key_file(path, options.cipher == RawCipher::blowfish_ecb ? KeyUse::blowfish : KeyUse::aes);

  if (options.operation == Operation::encrypt) {
    if (options.dry_run && !link_status_of(path)) return Key(32);  // stands in for the key to come
    if (const auto created = create_and_announce_key(path, 256, job.console)) return *created;
    if (options.sync) wait_until_durable(path);
  } else if (!link_status_of(path)) {
    throw Error(ExitCode::usage, fmt::format("{}: there is no default key", path.native()),
                "name the key that encrypted this with --key-file, or restore it from your backup");
  }
  return read_key_file(path);
}

}  // namespace

Key obtain_key(const Job& job) {
  const Key key = read_or_create_key(job);
  naming(key_path(job.options.key_file).native(),
         [&] { format_for(job.options, key); });  // refuses a size that it lacks
  return key;
}

void check_holds_no_key(const Path& path) {
  const auto status = link_status_of(path);
  if (!status || !S_ISREG(status->st_mode)) return;
  try {
    if (std::cmp_equal(read_key_file(path).size(), status->st_size)) return;
  } catch (const Error&) {
    return;  // no key, or none that this user could have used
  }
  throw Error(ExitCode::usage, path.native() + ": refusing to write there: it holds a key",
              "choose another path; --force does not change this");
}

std::unique_ptr<Format> format_for(const Options& options, const Key& key) {
  if (options.format == FormatKind::raw) return make_raw(key, options.iv, options.cipher);
  return make_cobblestone(key, options.context);
}

void share_key(Team& team, Key& key) {
  std::size_t size = key.size();
  team.share(size);
  if (!team.leads()) key = Key(size);
  team.communicator().broadcast(key.bytes());
}

std::optional<Key> create_and_announce_key(const Path& path, std::size_t bits, Console& console) {
  if (path == default_key_path()) create_key_folder(folder_of(path));
  std::optional<Key> key = create_key_file(path, bits);
  if (!key) return key;
  console.warn(fmt::format(
      "created the key {} (fingerprint {}). Back it up now: nothing that it encrypts can be read without it",
      path.native(), fingerprint_of(*key)));
  if (is_on_passing_storage(File::open(path, O_RDONLY))) {
    console.warn(
        "warning: that key is on tmpfs or a container's overlay, and will be gone when the machine or the "
        "container is");
  }
  return key;
}

}  // namespace aes_cluster
