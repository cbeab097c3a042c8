#pragma once

#include "envelope/key_spec.hpp"
#include "envelope/output_spec.hpp"
#include "io/console.hpp"

namespace aes_cluster {

using ShouldStop = std::function<bool()>;

// What a caller of the library has asked for one file.
struct FileSettings {
  Path path;
  KeySpec keys;
  OutputSpec output;       // for a file that is written
  std::optional<Key> key;  // in place of the one that `keys` leads to
  ShouldStop should_stop;  // these two may be empty
  std::function<void(std::string_view)> warn;

  [[nodiscard]] JobKey in_format(const Key& given) const {
    return {given, keys.format.context, make_format(keys.format, given)};
  }
};

}  // namespace aes_cluster
