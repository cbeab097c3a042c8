#pragma once

#include <string>
#include <string_view>

namespace aes_cluster {

bool is_utf8(std::string_view text);

// By Unicode's rules. Bytes that are not UTF-8 stay as they are.
std::string upper_case(std::string_view text);

// Writes control characters as \xNN. So a file's name can neither break a
// line nor drive the terminal.
std::string printable(std::string_view text);

// The same for a line that scripts read. A backslash is doubled, so that no two names look alike.
std::string escaped_name(std::string_view name);

}  // namespace aes_cluster
