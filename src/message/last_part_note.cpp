#include "message/last_part_note.hpp"

#include <fcntl.h>

#include "io/parts.hpp"

namespace aes_cluster {

std::string last_part_note(std::uint64_t part) { return part_name(part) + "\n"; }

std::optional<std::uint64_t> read_last_part_note(const Path& folder) {
  const Path path = folder / last_part_note_name;
  const auto status = status_of(path);
  if (!status || !S_ISREG(status->st_mode)) return std::nullopt;
  return part_index(first_bytes(File::open(path, O_RDONLY), part_name(0).size()));
}

}  // namespace aes_cluster
