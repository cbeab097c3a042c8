#pragma once

// Whom an envelope is for, and the identities with which they open it.

#include <deque>
#include <map>

#include "io/subprocess.hpp"

namespace aes_cluster {

constexpr std::size_t identity_file_limit = 64 * kib;

// As the user gave them.
struct RecipientSpec {
  std::vector<std::string> keys;
  std::vector<Path> files;
  bool passphrase = false;

  [[nodiscard]] bool given() const { return passphrase || !keys.empty() || !files.empty(); }
};

// Whether this is the text of an identity, by the marks that age and SSH give theirs.
bool holds_private_key(std::string_view text);

// Throws, without repeating it, if a key has been given where the name of its file belongs.
void refuse_secret_as_name(const Path& path, std::string_view what);

// The public keys of the options and of the lists, sorted, each once and without its comment. It is empty for
// a passphrase. Whether each is a valid key is for age to say.
std::vector<std::string> read_recipients(const RecipientSpec& spec);

// The files that hold the private keys. Each is read once, when it is first needed, so it may be a pipe.
class Identities {
 public:
  // Without `given`, it takes the file that $AES_CLUSTER_IDENTITY names, if any.
  explicit Identities(std::vector<Path> given);

  [[nodiscard]] const std::vector<Path>& paths() const { return paths_; }
  [[nodiscard]] bool empty() const { return paths_.empty(); }
  // Where age can read one of them. Throws if it is no identity.
  const Path& path_for_age(const Path& path);

 private:
  Path prepare_for_age(const Path& path);

  std::vector<Path> paths_;
  std::map<Path, Path> prepared_;
  std::deque<MemoryFile> copies_;
};

}  // namespace aes_cluster
