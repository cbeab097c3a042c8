#pragma once

// The headers of a pax tar, one member at a time. libarchive writes and reads them.

#include "format/manifest.hpp"
#include "io/attributes.hpp"

namespace aes_cluster {

struct TarMember {
  Entry entry;  // its path, and the target of a hard link, are names in the tar
  std::optional<std::vector<Range>> extents{};  // of a sparse file
  FileAttributes attributes{};
  std::string owner_name{};
};

// All that comes before the member's data. The same member always gives the same bytes.
std::string write_tar_header(const TarMember& member);

// Gives the tar's bytes from this offset on: at least one, unless the tar has ended. They stay valid until
// the next call.
using TarSource = std::function<std::string_view(std::uint64_t offset)>;

struct ReadHeader {
  enum class Found { member, end, nothing };
  Found found = Found::nothing;  // nothing that a pack could hold
  TarMember member{};
  std::uint64_t bytes = 0;
};

// What `source` throws passes through.
ReadHeader read_tar_header(const TarSource& source, std::uint64_t offset);

// Throws if the program was built without libarchive.
void check_has_libarchive();

}  // namespace aes_cluster
