#pragma once

#include "core/secret.hpp"
#include "io/file.hpp"

namespace aes_cluster {

constexpr std::size_t key_file_limit = 4 * kib;

enum class KeyUse { aes, blowfish };  // 16, 24 or 32 bytes; 4 to 56

// Hex digits, or the raw bytes. `name` is what errors call the file.
Key parse_key(ConstBytes content, std::string_view name, KeyUse use = KeyUse::aes);

// Reads the file once, so it may be a pipe.
Key read_key_file(const Path& path, KeyUse use = KeyUse::aes);

// The key in hex, with a line end.
Secret<65> key_file_text(const Key& key);

// Writes a new random key, in hex, with mode 0600, durably. Nothing if the name is taken.
std::optional<Key> create_key_file(const Path& path, std::size_t bits);

// $AES_CLUSTER_KEY_FILE, and $XDG_CONFIG_HOME/aes_cluster/key; nothing where the environment does not say.
std::optional<Path> environment_key_path();
std::optional<Path> default_key_path();

// The first of those. Throws if there is neither.
Path usual_key_path();

// $AES_CLUSTER_IDENTITY.
std::optional<Path> environment_identity_path();

// Makes the missing folders above the default key, durably.
void create_key_folder(const Path& folder);

}  // namespace aes_cluster
