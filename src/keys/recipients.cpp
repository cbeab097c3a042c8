#include "keys/recipients.hpp"

#include <fmt/core.h>

#include <set>
#include <sstream>

#include "keys/age.hpp"
#include "keys/key_file.hpp"

namespace aes_cluster {
namespace {

constexpr const char* what_a_recipient_is =
    "a recipient is a public key that starts with age1, ssh-ed25519 or ssh-rsa; age-keygen -y IDENTITY "
    "prints one";

// An SSH key's comment needs no #. The text is never repeated in an error, since it may be a secret.
std::string parse_recipient(const std::string& text, const std::string& place) {
  if (holds_private_key(text))
    throw Error(ErrorKind::usage, place, "is a private key, which its owner must keep", what_a_recipient_is);
  std::istringstream words(text);
  std::string first;
  std::string second;
  words >> first >> second;
  const std::string rest(std::istreambuf_iterator<char>(words), {});
  if (first.starts_with("age1") && (second.empty() || second.starts_with('#'))) return first;
  const bool is_one_key = rest.find(" ssh-") == std::string::npos && rest.find('\n') == std::string::npos;
  if (first.starts_with("ssh-") && !second.empty() && is_one_key) return first + " " + second;
  throw Error(
      ErrorKind::usage, place, "is not one recipient",
      fmt::format("{}; a file of them, one on each line, goes with --recipients-file", what_a_recipient_is));
}

void read_list(const Path& path, std::set<std::string>& keys) {
  std::vector<std::uint8_t> buffer(envelope_limit + 1);
  std::string text(
      saved_text(read_small_file(path, buffer, "a list of recipients", ExitCode::usage), path.native()));
  // A lone CR ends a line too.
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] != '\n') text[at] = '\n';
  }
  std::istringstream lines(text);
  bool found = false;
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    // Lists that were joined with cat have a byte-order mark on later lines too.
    line = saved_text(bytes_of(line), path.native());
    const std::size_t start = line.find_first_not_of(" \t\r");
    if (start == std::string::npos || line[start] == '#') continue;
    keys.insert(parse_recipient(line, fmt::format("{}: line {}", path.native(), number)));
    found = true;
  }
  if (!found) throw Error(ErrorKind::usage, path.native(), "lists no recipient", what_a_recipient_is);
}

}  // namespace

bool holds_private_key(std::string_view text) {
  return std::ranges::any_of(std::array{"AGE-SECRET-KEY-", "AGE-PLUGIN-", "PRIVATE KEY-----"},
                             [&](const char* sign) { return text.find(sign) != std::string_view::npos; });
}

std::vector<std::string> read_recipients(const RecipientSpec& spec) {
  std::set<std::string> keys;
  for (const std::string& key : spec.keys)
    keys.insert(parse_recipient(std::string(saved_text(bytes_of(key), "--recipient")), "--recipient"));
  for (const Path& path : spec.files) read_list(path, keys);
  return {keys.begin(), keys.end()};
}

void refuse_secret_as_name(const Path& path, std::string_view what) {
  const std::string name = path.filename();
  constexpr std::size_t digits_in_shortest_key = 32;
  const bool is_hex = name.size() >= digits_in_shortest_key &&
                      name.find_first_not_of("0123456789abcdefABCDEF\r\n") == std::string::npos;
  std::error_code unreachable;
  if ((!is_hex && !holds_private_key(path.native())) || std::filesystem::exists(path, unreachable)) return;
  throw Error(ExitCode::usage, fmt::format("{} names no file, and looks like the secret itself", what),
              "save that in a file that only you can read, and name the file");
}

Identities::Identities(std::vector<Path> given) : paths_(std::move(given)) {
  if (const auto path = environment_identity_path(); path && paths_.empty()) paths_.push_back(*path);
  for (const Path& path : paths_) refuse_secret_as_name(path, "the identity");
}

const Path& Identities::path_for_age(const Path& path) {
  if (!prepared_.contains(path)) prepared_.emplace(path, prepare_for_age(path));
  return prepared_.at(path);
}

// age gets the file itself where it can read it, since its prompts name the file, and it may look for a .pub
// beside it.
Path Identities::prepare_for_age(const Path& path) {
  Secret<identity_file_limit + 1> buffer(identity_file_limit + 1);
  const ConstBytes content = read_small_file(path, buffer.bytes(), "an identity", ExitCode::usage);
  const std::string_view text = saved_text(content, path.native());
  if (!holds_private_key(text) && !is_age_file(text)) {
    throw Error(ErrorKind::usage, path.native(), "is not an identity",
                "name the private key that age-keygen or ssh-keygen made; a key of aes_cluster's goes with "
                "--key-file");
  }
  std::error_code is_a_pipe;
  const Path real = std::filesystem::canonical(path, is_a_pipe);
  if (text.size() == content.size() && std::filesystem::is_regular_file(real, is_a_pipe)) return real;
  return copies_.emplace_back(bytes_of(text)).file().descriptor_path();
}

}  // namespace aes_cluster
