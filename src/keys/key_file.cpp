#include "keys/key_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/asn1.h>
#include <openssl/err.h>

#include <cctype>
#include <cstdlib>

#include "core/openssl.hpp"
#include "io/foreign_files.hpp"
#include "io/job_lock.hpp"
#include "io/publish.hpp"
#include "keys/recipients.hpp"

namespace aes_cluster {
namespace {

bool is_key_size(std::size_t bytes, KeyUse use) {
  return use == KeyUse::aes ? bytes == 16 || bytes == 24 || bytes == 32 : bytes >= 4 && bytes <= 56;
}

// About one random 128-bit key in 100,000 passes for text, and one 256-bit key in 10^10.
bool is_text(ConstBytes content) {
  const auto control = [](std::uint8_t byte) { return std::iscntrl(byte) != 0 && std::isspace(byte) == 0; };
  if (std::ranges::any_of(content, control)) return false;
  const int kind = ASN1_mbstring_copy(nullptr, content.data(), narrow<int>(content.size()), MBSTRING_UTF8,
                                      B_ASN1_UTF8STRING);
  ERR_clear_error();
  return kind >= 0;
}

bool is_utf16(ConstBytes content) {
  const std::string_view text = text_of(content);
  return (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) &&
         std::ranges::count(content, 0) * 2 + 2 >= std::ssize(content);
}

[[noreturn]] void refuse(std::string_view name, std::string_view cause) {
  throw Error(ErrorKind::usage, name, fmt::format("not a key: {}", cause),
              "a key file holds 32, 48 or 64 hex digits, or 16, 24 or 32 raw bytes (for Blowfish, 4 to 56 "
              "bytes); aes_cluster keygen --output FILE makes a new one");
}

Key parse_hex_key(std::string_view text, std::string_view name, KeyUse use) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  Secret<key_file_limit + 1> digits(text.size() + 1);
  std::size_t count = 0;
  for (const std::uint8_t byte : bytes_of(text)) {
    if (std::isspace(byte) != 0) continue;
    if (std::isxdigit(byte) == 0)
      refuse(name, "it holds text other than hex digits (a passphrase will not do)");
    digits.bytes()[count++] = byte;
  }
  if (count % 2 != 0 || !is_key_size(count / 2, use))
    refuse(name, fmt::format("it holds {} hex digits", count));
  Key key(count / 2);
  check_openssl(from_hex(text_of(digits.bytes()).data(), key.bytes()), "OPENSSL_hexstr2buf");
  return key;
}

std::optional<Path> from_environment(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? std::optional<Path>(value) : std::nullopt;
}

}  // namespace

Key parse_key(ConstBytes content, std::string_view name, KeyUse use) {
  if (content.empty()) refuse(name, "it is empty");
  if (content.size() > key_file_limit) {
    throw Error(ErrorKind::usage, name, "too large for a key file: the limit is 4 KiB",
                "check that this is the right file");
  }
  if (is_utf16(content)) refuse(name, "it is UTF-16 text; save it as UTF-8 or ASCII");
  // A raw key is never taken for such a file, since all of them are longer.
  const auto foreign =
      is_key_size(content.size(), use) ? std::nullopt : recognise_foreign_file(text_of(content));
  if (foreign && holds_private_key(text_of(content))) {
    throw Error(ErrorKind::usage, name, fmt::format("not a key: it is {}", foreign->what),
                "give an identity to --identity, and not to --key-file");
  }
  if (foreign) refuse(name, fmt::format("it is {}", foreign->what));
  if (is_text(content)) return parse_hex_key(text_of(content), name, use);
  if (!is_key_size(content.size(), use)) {
    const bool line_end = content.back() == '\n' &&
                          (is_key_size(content.size() - 1, use) || is_key_size(content.size() - 2, use));
    refuse(name, fmt::format("it holds {} raw bytes{}", content.size(),
                             line_end ? ", the last of them a line end" : ""));
  }
  return Key(content);
}

Key read_key_file(const Path& path, KeyUse use) {
  Secret<key_file_limit + 1> buffer(key_file_limit + 1);
  return parse_key(read_small_file(path, buffer.bytes(), "a key file", ExitCode::usage), path.native(), use);
}

Secret<65> key_file_text(const Key& key) {
  Secret<65> text(2 * key.size() + 1);
  fmt::format_to(reinterpret_cast<char*>(text.bytes().data()), "{:02x}\n", fmt::join(key.bytes(), ""));
  return text;
}

std::optional<Key> create_key_file(const Path& path, std::size_t bits) {
  if (link_status_of(path)) return std::nullopt;
  Key key(bits / 8);
  fill_random(key.bytes());

  // Where a rename cannot refuse a name that is taken, only the lock keeps two new keys from replacing each
  // other.
  const JobLock lock(path, true);
  try {
    // Another job may take up the key as soon as it has its name.
    write_whole(path, key_file_text(key).bytes(), 0600, {.irrevocable = true});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::exists) return std::nullopt;
    throw;
  }
  return key;
}

std::optional<Path> environment_key_path() { return from_environment("AES_CLUSTER_KEY_FILE"); }

std::optional<Path> environment_identity_path() { return from_environment("AES_CLUSTER_IDENTITY"); }

std::optional<Path> default_key_path() {
  const auto config = from_environment("XDG_CONFIG_HOME");
  if (config && config->is_absolute()) return *config / "aes_cluster/key";
  const auto home = from_environment("HOME");
  return home ? std::optional(*home / ".config/aes_cluster/key") : std::nullopt;
}

Path usual_key_path() {
  if (const auto path = environment_key_path()) return *path;
  if (const auto path = default_key_path()) return *path;
  throw Error(ExitCode::usage,
              "no key file was named, and none of AES_CLUSTER_KEY_FILE, XDG_CONFIG_HOME and HOME is set",
              "name a key with --key-file");
}

void create_key_folder(const Path& folder) {
  if (status_of(folder)) return;
  create_key_folder(folder_of(folder));
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw file_error(folder.native(), "create it");
  sync_name(folder);
}

}  // namespace aes_cluster
