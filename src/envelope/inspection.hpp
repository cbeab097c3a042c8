#pragma once

// What a path holds, and which keys open it. It reads a header, a manifest or an index, and a chunk or two.
// The later parts may be on tape, so none is read unless their sizes do not fit together.

#include <algorithm>
#include <array>

#include "io/console.hpp"
#include "io/file.hpp"

namespace aes_cluster {

struct InspectionSpec {
  Path input;  // empty to look only at the keys
  Path envelope;
  std::string context;
  std::vector<Path> key_files;  // empty for the usual ones
  std::vector<Path> identities;
};

struct TriedKey {
  Path path;
  bool is_identity = false;
  std::string fingerprint{};  // for an identity, that of the key in the envelope
  std::size_t bits = 0;
  bool opens = false;
  std::optional<Error> failure{};  // why it gave no key
};

// Ciphertext looks like random bytes, so a file is known to be ours only when a key fits it.
enum class DataKind { file, parts, tree, envelope, foreign, folder, unknown };

constexpr std::array<std::string_view, 7> names_of(DataKind /*kind*/) {
  return {"file", "parts", "tree", "envelope", "foreign", "folder", "unknown"};
}

struct Inspection {
  DataKind kind = DataKind::unknown;
  std::string foreign;  // what another program's file is
  // Each is there if it applies and can be told.
  std::optional<std::uint64_t> plaintext_bytes;
  std::optional<std::uint64_t> parts;  // that are there
  std::optional<std::uint64_t> missing_parts;
  std::optional<bool> is_pack;
  std::optional<bool> is_compressed;  // of a tree: whether any file is
  std::optional<std::uint64_t> files;
  std::optional<bool> complete;
  Path envelope;
  std::vector<std::string> recipient_types;
  std::vector<TriedKey> keys;

  [[nodiscard]] bool is_opened() const { return std::ranges::any_of(keys, &TriedKey::opens); }
};

Inspection inspect(const InspectionSpec& spec, Console& console);

}  // namespace aes_cluster
