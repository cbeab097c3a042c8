#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace aes_cluster {

// Something that another encryption program wrote, and that users may give us by mistake.
struct ForeignFile {
  std::string_view what;     // such as "an age file"
  std::string_view program;  // a command that opens it; empty for a key
};

// What a file is, by its first 56 bytes or more.
std::optional<ForeignFile> recognise_foreign_file(std::string_view start);

// The same, but only by a magic number of 8 bytes or more, which random bytes never have in practice.
std::optional<ForeignFile> recognise_magic_number(std::string_view start);

}  // namespace aes_cluster
