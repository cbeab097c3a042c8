#pragma once

#include <set>

#include "job/work_list.hpp"

namespace aes_cluster {

// The text of OUTPUT.aes_cluster-incomplete, which stands beside a decrypted tree that lacks something:
//
//   This tree was decrypted with failures. decrypt --resume completes it.
//   Source: SHA-256, in hex, of the path that the encrypted tree was made from
//   Missing: "PATH"
//
// A missing folder stands for all that is in it. A mark with no such line, as the first release wrote, stands
// for the whole tree.
class IncompleteMark {
 public:
  IncompleteMark() = default;  // nothing is missing

  // Nothing if there is no mark, or if it belongs to another encrypted tree than the one that `work` lists.
  static std::optional<IncompleteMark> read(const Path& path, const WorkList& work);

  // What is missing once this job has added its files.
  [[nodiscard]] IncompleteMark after(const WorkList& work) const;
  [[nodiscard]] bool empty() const { return lines_.empty(); }
  [[nodiscard]] std::string text(const WorkList& work) const;

 private:
  [[nodiscard]] bool covers(std::string_view path) const;

  std::set<std::string> lines_;
};

}  // namespace aes_cluster
