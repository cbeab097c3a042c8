#include "pack/pax_records.hpp"

#include <fmt/core.h>
#include <linux/posix_acl.h>

#include <charconv>
#include <numeric>
#include <sstream>

#include "pack/pack_index.hpp"

namespace aes_cluster {
namespace {

// The fields of a tar header.
constexpr Range mode_field{100, 108};
constexpr Range size_field{124, 136};
constexpr Range checksum_field{148, 156};
constexpr std::size_t type_field = 156;

// Of the digits at the start, or 0 if there are none.
std::size_t leading_number(std::string_view text, int base) {
  std::size_t number = 0;
  return std::from_chars(text.data(), text.data() + text.size(), number, base).ec == std::errc() ? number : 0;
}

// Empty if the member has no extended header.
std::string_view all_records(std::string_view header) {
  if (header.size() < tar_block_bytes || header[type_field] != 'x') return {};
  return header.substr(tar_block_bytes,
                       leading_number(header.substr(size_field.begin, size_field.size()), 8));
}

// Where a record lies among them.
std::optional<Range> find_record(std::string_view records, std::string_view keyword) {
  const std::string start = fmt::format(" {}=", keyword);
  for (std::size_t at = 0; at < records.size();) {
    const std::size_t length = leading_number(records.substr(at), 10);
    const std::string_view record = records.substr(at, length);
    const std::size_t space = record.find(' ');
    if (record.size() != length || space == std::string::npos || !record.ends_with('\n')) break;
    if (record.substr(space).starts_with(start)) return Range{at, at + length};
    at += length;
  }
  return std::nullopt;
}

void replace_record(std::string& header, Range place, std::string_view record) {
  std::string records(all_records(header));
  const std::uint64_t old_bytes = in_whole_blocks(records.size());
  records.replace(place.begin, place.size(), record);
  header.replace(size_field.begin, size_field.size(), fmt::format("{:011o} ", records.size()));
  records.resize(in_whole_blocks(records.size()));
  header.replace(tar_block_bytes, old_bytes, records);
  // The checksum is the sum of the header's bytes, with spaces in its own place.
  header.replace(checksum_field.begin, checksum_field.size(), checksum_field.size(), ' ');
  const ConstBytes block = bytes_of(header).first(tar_block_bytes);
  header.replace(checksum_field.begin, checksum_field.size(),
                 fmt::format("{:06o}{} ", std::accumulate(block.begin(), block.end(), 0U), '\0'));
}

struct AclTag {
  unsigned number;
  std::string_view word;
  bool has_id;
};

constexpr std::array<AclTag, 6> acl_tags{{{ACL_USER_OBJ, "user", false},
                                          {ACL_USER, "user", true},
                                          {ACL_GROUP_OBJ, "group", false},
                                          {ACL_GROUP, "group", true},
                                          {ACL_MASK, "mask", false},
                                          {ACL_OTHER, "other", false}}};
constexpr std::array<std::string_view, 8> acl_rights{"---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"};

std::optional<AclEntry> acl_entry_from(const std::string& text) {
  std::istringstream fields(text);
  std::string word;
  std::string id;
  std::string rights;
  for (std::string* field : {&word, &id, &rights}) std::getline(fields, *field, ':');
  const auto* const tag = std::ranges::find_if(
      acl_tags, [&](const AclTag& each) { return each.word == word && each.has_id != id.empty(); });
  const auto* const bits = std::ranges::find(acl_rights, rights);
  if (tag == acl_tags.end() || bits == acl_rights.end()) return std::nullopt;
  const auto number = tag->has_id ? static_cast<std::uint32_t>(leading_number(id, 10))
                                  : static_cast<std::uint32_t>(ACL_UNDEFINED_ID);
  if (tag->has_id && std::to_string(number) != id) return std::nullopt;
  return AclEntry{tag->number, narrow<unsigned>(bits - acl_rights.begin()), number};
}

}  // namespace

std::optional<std::string_view> pax_value(std::string_view header, std::string_view keyword) {
  const std::string_view records = all_records(header);
  const std::optional<Range> place = find_record(records, keyword);
  if (!place) return std::nullopt;
  const std::string_view line = records.substr(place->begin, place->size() - 1);
  return line.substr(line.find('=') + 1);
}

unsigned mode_field_of(std::string_view header) {
  const std::size_t records = all_records(header).size();
  const std::size_t start = records == 0 ? 0 : tar_block_bytes + in_whole_blocks(records);
  return leading_number(header.substr(std::min(start + mode_field.begin, header.size()), mode_field.size()),
                        8) &
         07777;
}

void replace_pax_value(std::string& header, std::string_view keyword, std::string_view value) {
  const std::optional<Range> place = find_record(all_records(header), keyword);
  if (!place) throw std::logic_error(fmt::format("libarchive wrote no record {}", keyword));
  const std::string rest = fmt::format(" {}={}\n", keyword, value);
  std::size_t length = rest.size();
  while (length != std::to_string(length).size() + rest.size()) ++length;
  replace_record(header, *place, std::to_string(length) + rest);
}

void remove_pax_record(std::string& header, std::string_view keyword) {
  if (const auto place = find_record(all_records(header), keyword)) replace_record(header, *place, "");
}

std::string acl_as_text(std::string_view attribute) {
  std::string text;
  for (const AclEntry& entry : parse_acl(attribute)) {
    const auto* const tag = std::ranges::find(acl_tags, entry.tag, &AclTag::number);
    if (tag == acl_tags.end())
      throw Error(ExitCode::failure, "a tar header cannot hold its ACL", "remove the ACL");
    text += fmt::format("{}{}:{}:{}", text.empty() ? "" : ",", tag->word,
                        tag->has_id ? std::to_string(entry.id) : "", acl_rights.at(entry.rights & 7));
  }
  return text;
}

std::optional<std::string> acl_from_text(std::string_view text) {
  std::vector<AclEntry> entries;
  std::istringstream all{std::string(text)};
  for (std::string each; std::getline(all, each, ',');) {
    const std::optional<AclEntry> entry = acl_entry_from(each);
    if (!entry) return std::nullopt;
    entries.push_back(*entry);
  }
  return encode_acl(entries);
}

}  // namespace aes_cluster
