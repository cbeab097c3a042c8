#include "job/inputs/single_message.hpp"

#include <fmt/core.h>

namespace aes_cluster {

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

void refuse_if_foreign(std::string_view name, std::string_view start) {
  if (const auto foreign = recognise_magic_number(start)) throw foreign_file_error(name, *foreign);
}

void warn_if_encrypted_already(std::string_view name, std::string_view start, const Format& format,
                               Console& console) {
  if (!format.recognises(start)) return;
  console.warn(
      fmt::format("warning: {}: is already encrypted with this key, and will be encrypted a second time; "
                  "to get its contents back, use aes_cluster decrypt",
                  name));
}

Error truncation_error(std::string_view name, const Plan& plan) {
  return {ErrorKind::truncated, name,
          fmt::format("truncated: its last chunk is missing, after {} bytes of plaintext", plan.available()),
          "use another copy; decrypt --salvage recovers what is there"};
}

}  // namespace aes_cluster
