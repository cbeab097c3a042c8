#pragma once

#include "envelope/key_chooser.hpp"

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
  // Data that is on no disk comes with its `header`.
  [[nodiscard]] JobKey key_to_read(const Location& data, Console& console,
                                   const FirstHeader* header = nullptr) const {
    if (key) return in_format(*key);
    return KeyChooser(keys, output, console).for_input(data, [&] {
      return header != nullptr ? *header : data.first_header();
    });
  }
};

}  // namespace aes_cluster
