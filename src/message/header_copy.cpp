#include "message/header_copy.hpp"

#include <fmt/core.h>

#include "format/format.hpp"
#include "io/parts.hpp"
#include "message/unreadable.hpp"

namespace aes_cluster {
namespace {

std::string read_copy_or_throw(const Path& path) {
  const auto status = status_of(path);
  if (!status || !S_ISREG(status->st_mode) || size_of(*status) != cobblestone_header_bytes) return "";
  return first_bytes(File::open(path, O_RDONLY), cobblestone_header_bytes);
}

}  // namespace

std::string read_header_copy(const Path& folder) try {
  return read_copy_or_throw(header_copy_in(folder));
} catch (const Error&) {
  return "";  // the first part's own fault is the one to report
}

std::optional<Error> fault_of_header_copy(const Path& folder, std::string_view header) try {
  const Path copy = header_copy_in(folder);
  if (!link_status_of(copy) || read_copy_or_throw(copy) == header) return std::nullopt;
  return Error(
      ErrorKind::damaged, copy.native(), "this copy of the header is damaged, or belongs to other data",
      fmt::format("if nothing else is damaged, replace it with the first {} bytes of part {}, or remove it",
                  cobblestone_header_bytes, part_name(0)));
} catch (const Error& error) {
  return error;
}

bool loses_header(const Error& error) { return error.kind() == ErrorKind::not_found || is_unreadable(error); }

}  // namespace aes_cluster
