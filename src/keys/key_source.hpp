#pragma once

// Where a job's key comes from, and how keys are kept from being overwritten.

#include "keys/age.hpp"

namespace aes_cluster {

struct KeyRequest {
  Path key_file;  // empty for the usual one
  KeyUse use = KeyUse::aes;
  bool may_be_default = true;
  bool may_create = false;  // the default key, if there is none yet
  bool dry_run = false;     // a key that would be created is only pretended
  bool durable = true;
};

// `key_file`, else $AES_CLUSTER_KEY_FILE, else the default key.
Path key_path(const Path& key_file);

struct FoundKey {
  Key key;
  bool from_envelope = false;
};

// A key file may itself be an age file, which `identities` or its passphrase then opens.
FoundKey obtain_key(const KeyRequest& request, Identities& identities, const Warn& warn);

// The key under which a rekey keeps its new key for --resume. It lies beside the default key, and is created
// when it is first needed.
Key obtain_resume_key(bool dry_run);

// Creates a key file, and tells the user to back it up. Returns nothing if the name is taken.
std::optional<Key> create_and_announce_key(const Path& path, std::size_t bits, const Warn& warn);

// Called before --force replaces a file. A raw key cannot be told from any other bytes, but one in hex can,
// and so can an envelope.
void check_holds_no_key(const Path& path);

// A tree must not hold the key that it is encrypted with. This gives the key's path within `tree`, if it lies
// there, even for a key that is yet to be created.
std::optional<std::string> key_path_within(const Path& tree, const Path& key_file);
Error key_inside_error(std::string_view key, const Path& tree);

}  // namespace aes_cluster
