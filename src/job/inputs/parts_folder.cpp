#include "job/inputs/parts_folder.hpp"

#include <unistd.h>

#include "engine/cpu_engine.hpp"

namespace aes_cluster {

std::map<std::uint64_t, FileStatus> list_parts(const Path& folder) {
  std::map<std::uint64_t, FileStatus> parts;
  for (const std::string& name : names_in(folder)) {
    const auto index = part_index(name);
    const auto status = index ? status_of(folder / name) : std::nullopt;
    if (status && S_ISREG(status->st_mode)) parts.emplace(*index, *status);
  }
  if (parts.contains(0)) return parts;
  throw Error(ErrorKind::missing, (folder / part_name(0)).native(), "this part is missing",
              "restore it; it holds the header, without which no other part can be read");
}

// Keeps the last chunk that it read, since a search tries one chunk under many numbers.
ChunkTrial chunk_trial(const Path& folder, const Cipher& cipher) {
  return [=, place = Range{unbounded, 0}, sealed = std::vector<std::uint8_t>()](
             std::uint64_t part, std::uint64_t offset, std::uint64_t chunk) mutable {
    if (std::exchange(place, {part, offset}) != Range{part, offset}) {
      sealed.resize(sealed_chunk_bytes);
      // A part that this user may not read fails only the jobs that need it.
      const Path path = folder / part_name(part);
      const bool closed = faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0 && errno == EACCES;
      sealed.resize(closed ? 0 : File::open(path, O_RDONLY).read_up_to(offset, sealed));
    }
    std::array<std::uint8_t, chunk_bytes> plaintext;
    const Task task{.cipher = cipher, .first_unit = chunk, .input_bytes = sealed.size()};
    return !sealed.empty() && !task.lacks_last_tag() &&
           run_on_cpu(task, sealed, Bytes(plaintext).first(task.output_bytes())).empty();
  };
}

}  // namespace aes_cluster
