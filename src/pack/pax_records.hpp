#pragma once

// The records of a member's extended header, for the few that libarchive writes or reads wrongly:
//
//   | a header of type x | "LENGTH KEYWORD=VALUE\n"... zeros | the member's own header | ...
//
// LENGTH is that of the whole record, in decimal. Below, `header` is all that comes before a member's data.

#include <optional>
#include <string>

namespace aes_cluster {

// Nothing if there is no such record.
std::optional<std::string_view> pax_value(std::string_view header, std::string_view keyword);

// The permission bits in the member's own header.
unsigned mode_field_of(std::string_view header);

// The record must be there.
void replace_pax_value(std::string& header, std::string_view keyword, std::string_view value);
// Does nothing if it is not there.
void remove_pax_record(std::string& header, std::string_view keyword);

// An ACL between Linux's binary form and that of a record, such as "user::rw-,user:1234:r--,...".
std::string acl_as_text(std::string_view attribute);
// Nothing unless the text is an ACL that names users and groups by their numbers.
std::optional<std::string> acl_from_text(std::string_view text);

}  // namespace aes_cluster
