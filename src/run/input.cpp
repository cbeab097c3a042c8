#include "run/input.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "core/openssl.hpp"
#include "format/format.hpp"
#include "io/sighting.hpp"
#include "run/options.hpp"

namespace aes_cluster {
namespace {

using Parts = std::map<std::uint64_t, FileStatus>;

Error missing_part(const Path& folder, std::uint64_t index) {
  return {ExitCode::damaged, fmt::format("{}: this part is missing", (folder / part_name(index)).native()),
          "restore it; decrypt --salvage recovers the other parts, if the first is there"};
}

Parts list_parts(const Path& folder) {
  Parts parts;
  for (const std::string& name : names_in(folder)) {
    const auto index = part_index(name);
    const auto status = index ? status_of(folder / name) : std::nullopt;
    if (status && S_ISREG(status->st_mode)) parts.emplace(*index, *status);
  }
  if (!parts.contains(0)) throw missing_part(folder, 0);
  return parts;
}

std::uint64_t header_in(std::uint64_t index) { return index == 0 ? cobblestone_header_bytes : 0; }

// The size of a whole part, less any header, if the parts are cut as --split cuts them; else 0.
std::uint64_t stride_of(const Parts& parts) {
  std::uint64_t stride = 0;
  for (const auto& [index, status] : parts) {
    const auto size = narrow<std::uint64_t>(status.st_size);
    if (index != parts.rbegin()->first) stride = std::max(stride, size - std::min(size, header_in(index)));
  }
  return stride % sealed_chunk_bytes == 0 ? stride : 0;
}

void add_parts(Input& input, bool bridge_gaps) {
  const Parts parts = list_parts(input.path);
  const std::uint64_t last = parts.rbegin()->first;
  const std::uint64_t stride = bridge_gaps ? stride_of(parts) : 0;
  std::string stamps;
  for (std::uint64_t index = 0; index <= last; ++index) {
    const auto part = parts.find(index);
    if (part == parts.end() && stride == 0) throw missing_part(input.path, index);
    const std::uint64_t size = part == parts.end() ? 0 : narrow<std::uint64_t>(part->second.st_size);
    const std::uint64_t room = stride == 0 || index == last ? size : header_in(index) + stride;
    if (part != parts.end()) stamps += stamp_of(part->second) + "\n";
    input.gaps = input.gaps || room != size;
    input.parts.push_back(input.size += room);
  }
  input.stamp = sha256_hex(stamps);
  input.metadata = metadata_of(parts.at(0));
}

}  // namespace

Input Input::examine(const Path& path, bool bridge_gaps) {
  // Opening, unlike stat, makes NFS ask the server.
  const File file = File::open(path, O_RDONLY);
  const FileStatus status = file.status();
  Input input;
  input.path = path;
  input.place = place_of(file);
  if (S_ISDIR(status.st_mode)) {
    add_parts(input, bridge_gaps);
    return input;
  }
  if (!S_ISREG(status.st_mode)) {
    throw Error(ExitCode::usage, fmt::format("{}: not a regular file", path.native()), "name a file");
  }
  input.size = narrow<std::uint64_t>(status.st_size);
  input.stamp = stamp_of(status);
  input.metadata = metadata_of(status);
  input.has_writer = is_on_local_disk(file) && aes_cluster::has_writer(file);
  std::array<std::uint8_t, 1> beyond{};
  if (file.read_up_to(input.size, beyond) != 0) {
    throw Error(
        ExitCode::damaged,
        fmt::format("{}: changed while it was being read, or is longer than its stated size", path.native()),
        "wait until nothing writes to it, or pipe it to --input -");
  }
  return input;
}

std::unique_ptr<Store> Input::open(const StoreMaker& maker) const {
  if (!parts.empty()) return make_parts_store(path, path, parts, {.gaps_are_zeros = gaps}, maker);
  File file = File::open(path, O_RDONLY);
  if (stamp_of(file.status()) != stamp) throw changed_error(path.native());
  return maker(std::move(file));
}

bool Input::check_unchanged() const {
  if (!status_of(path)) throw changed_error(path.native());
  const Input now = examine(path, gaps);
  if (now.stamp != stamp) throw changed_error(path.native());
  return has_writer || now.has_writer;
}

bool is_stream(const Path& path) {
  if (is_standard(path)) return true;
  const auto status = status_of(path);
  return status && !S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode);
}

File open_stream(const Path& path) {
  return is_standard(path) ? File::duplicate(STDIN_FILENO, "standard input") : File::open(path, O_RDONLY);
}

}  // namespace aes_cluster
