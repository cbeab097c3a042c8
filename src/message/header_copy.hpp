#pragma once

// No chunk opens without the header of its message. So a folder of parts keeps a second copy of that, which
// is read only if the first part's own does not serve, or to verify it. A folder need not have one.

#include "io/file.hpp"

namespace aes_cluster {

// The dot keeps it out of FOLDER/*, which must give the parts alone.
constexpr const char* header_copy_name = ".aes_cluster.header";

inline Path header_copy_in(const Path& folder) { return folder / header_copy_name; }

// Empty if the folder has no copy that can be read, and that has the size of a header.
std::string read_header_copy(const Path& folder);

// What is wrong with the copy, if the folder has one and it is not `header`.
std::optional<Error> fault_of_header_copy(const Path& folder, std::string_view header);

// Whether reading the first part failed in a way that the copy can make up for.
bool loses_header(const Error& error);

}  // namespace aes_cluster
