#pragma once

#include <array>
#include <optional>

#include "core/names.hpp"
#include "core/range.hpp"
#include "io/file.hpp"
#include "tree/exclusions.hpp"

namespace aes_cluster {

// In the order of the names that users type.
enum class Operation { encrypt, decrypt, verify, rekey };
constexpr std::array<std::string_view, 4> names_of(Operation /*kind*/) {
  return {"encrypt", "decrypt", "verify", "rekey"};
}

constexpr bool writes_ciphertext(Operation operation) {
  return operation == Operation::encrypt || operation == Operation::rekey;
}

// What the user has asked of an input. An empty path means that they gave none.
struct InputSpec {
  Path path;
  Path files_from{};
  ExclusionSpec exclusions{};
  bool follows_links = false;  // in a plaintext tree, be it the input or the original
  Path against{};              // for verify: the original
  bool contents_only = false;  // what else a pack keeps is not compared with the original
  std::optional<Range> range{};
  bool salvage = false;
  bool packs = false;    // the tree is encrypted as one tar
  bool unpacks = false;  // the input is a pack, whose tree is wanted
};

}  // namespace aes_cluster
