#pragma once

#include <optional>
#include <set>

#include "archive/contents.hpp"

namespace aes_cluster {

// The text of OUTPUT.aes_cluster-incomplete, which stands beside a decrypted tree that lacks something:
//
//   This tree was decrypted with failures. decrypt --resume completes it.
//   Source: SHA-256, in hex, of the header of the encrypted tree's first manifest
//   Missing: "PATH"
//
// A missing folder stands for all that is in it, and "" for the whole tree. So does a mark with no such line.
class IncompleteMark {
 public:
  // `source` is the encrypted tree or the pack. Returns nothing if there is no mark, or if it names another.
  static std::optional<IncompleteMark> read(const Path& path, const Contents& source);
  [[nodiscard]] std::string text(const Contents& source) const;

  void add(std::string_view path);
  // For a failure that belongs to no entry, such as a wrong name in a list.
  void add_nameless_failure();
  [[nodiscard]] bool covers(std::string_view path) const;
  [[nodiscard]] bool empty() const { return lines_.empty(); }

 private:
  std::set<std::string> lines_;
};

}  // namespace aes_cluster
