#pragma once

#include "io/console.hpp"
#include "job/spec.hpp"

namespace aes_cluster {

using ShouldStop = std::function<bool()>;

// What a caller of the library has asked for one file.
struct FileSettings {
  JobSpec spec;
  std::optional<Key> key;  // in place of the one that the spec leads to
  ShouldStop should_stop;  // these two may be empty
  std::function<void(std::string_view)> warn;

  [[nodiscard]] JobKey in_format(const Key& given) const {
    return {given, spec.format.context, make_format(spec.format, given)};
  }
};

}  // namespace aes_cluster
