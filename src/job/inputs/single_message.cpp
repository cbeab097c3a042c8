#include <fmt/core.h>

#include "job/inputs/input.hpp"

namespace aes_cluster {

void check_encrypted_input_exists(const Path& path) {
  if (status_of(path)) return;
  const Path parts = Path(path) += ".parts";
  if (status_of(parts))
    throw file_error(path.native(), "open it", ENOENT)
        .with_hint("its parts are there: use --input " + parts.native());
  File::open(path, O_RDONLY).close();  // which names the cause
}

WorkList list_single_message(const std::string& name, Direction direction, const Format& format,
                             const std::string& start) {
  if (direction == Direction::decrypt && !format.recognises(start)) refuse_if_foreign(name, start);
  const Message message =
      direction == Direction::encrypt ? format.begin() : format.join(start, direction, name);
  WorkList work;
  work.direction = direction;
  work.name = name;
  work.single = {message.plan};
  work.add({.path = "", .kind = EntryKind::file, .data = message.header});
  return work;
}

void warn_if_encrypted_already(std::string_view name, std::string_view start, const Format& format,
                               Console& console) {
  if (!format.recognises(start)) return;
  console.warn(
      fmt::format("warning: {}: is already encrypted with this key, and will be encrypted a second time; "
                  "to get its contents back, use aes_cluster decrypt",
                  name));
}

}  // namespace aes_cluster
