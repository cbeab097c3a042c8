#include "format/manifest.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "format/encoding.hpp"
#include "io/folder.hpp"

namespace aes_cluster {
namespace {

constexpr std::string_view manifest_title = "aes_cluster manifest ";
constexpr std::string_view first_version = "aes_cluster manifest 1\n";
constexpr std::string_view second_version = "aes_cluster manifest 2\n";

constexpr std::string_view third_version = "aes_cluster manifest 3\n";
constexpr std::uint64_t mount_point_flag = 1;
constexpr std::uint64_t doubted_flag = 2;
constexpr std::uint64_t compressed_flag = 4;

Encoder encode_entries(const Manifest& manifest, std::string_view version_line) {
  Encoder out{std::string(version_line)};
  out.number(manifest.complete);
  out.number(manifest.entries.size());
  for (std::size_t i = 0; i < manifest.entries.size(); ++i) {
    const Entry& entry = manifest.entries[i];
    out.text(entry.path);
    out.number(entry.kind);
    for (const std::uint32_t word : {entry.mode, entry.owner, entry.group}) out.number(word);
    out.number(entry.size);
    out.time(entry.modified);
    out.time(entry.changed);
    out.text(entry.data);
    const auto partial = manifest.partial.find(i);
    const auto ranges = partial == manifest.partial.end() ? std::vector<Range>() : partial->second.ranges();
    out.number(ranges.size());
    for (const Range range : ranges) {
      out.number(range.begin);
      out.number(range.end);
    }
  }
  return out;
}

void parse_notes(Decoder& in, Manifest& manifest) {
  manifest.previous = in.text();
  for (Entry& entry : manifest.entries) {
    entry.inode = in.number();
    const std::uint64_t flags =
        in.number(mount_point_flag | doubted_flag | (entry.is_file() ? compressed_flag : 0));
    entry.is_mount_point = (flags & mount_point_flag) != 0;
    entry.is_doubted = (flags & doubted_flag) != 0;
    if ((flags & compressed_flag) == 0) continue;
    entry.coding = Coding::compressed;
    entry.stream_bytes = in.number(largest_file_bytes - 1);
  }
}

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find('\0') == std::string_view::npos;
}

bool same_time(timespec a, timespec b) { return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec; }

Error damaged_manifest(std::string_view name) {
  return {ErrorKind::damaged, name, "the manifest is damaged",
          "use another copy; without it, decrypt --salvage restores the tree from its files"};
}

Error oversized_manifest(std::string_view name) {
  return {ErrorKind::damaged, name, "the manifest lists far more than the tree holds",
          "copy the whole tree; or, if you trust its sender, move the envelope out of it, open that with "
          "age, and use --key-file"};
}

std::unique_ptr<Format> manifest_format(const Key& key, std::string_view purpose, std::string_view context) {
  return make_cobblestone(key, fmt::format("{0}aes_cluster {1}{0}{2}", '\0', purpose, context));
}

Entry Entry::from(std::string path, EntryKind kind, const FileStatus& status) {
  const std::uint64_t size = kind == EntryKind::file ? narrow<std::uint64_t>(status.st_size) : 0;
  return {std::move(path),
          kind,
          status.st_mode & 07777,
          status.st_uid,
          status.st_gid,
          size,
          status.st_mtim,
          status.st_ctim,
          "",
          kind == EntryKind::file ? status.st_ino : 0};
}

bool Entry::same_version(const Entry& other) const {
  return kind == other.kind && size == other.size && same_time(modified, other.modified) &&
         same_time(changed, other.changed);
}

std::string Entry::encrypted_path() const { return kind == EntryKind::file ? path + ".enc" : path; }

std::uint64_t Entry::encrypted_size() const {
  return cobblestone_header_bytes + sealed_size(plaintext_bytes());
}

std::unordered_map<std::string_view, std::uint64_t> Manifest::index_by_path() const {
  std::unordered_map<std::string_view, std::uint64_t> index(entries.size());
  for (std::uint64_t i = 0; i < entries.size(); ++i) index.emplace(entries[i].path, i);
  return index;
}

std::string encode_manifest(const Manifest& manifest) {
  const bool has_compressed = std::ranges::any_of(manifest.entries, &Entry::is_compressed);
  Encoder out = encode_entries(manifest, has_compressed ? third_version : second_version);
  out.text(manifest.previous);
  for (const Entry& entry : manifest.entries) {
    out.number(entry.inode);
    out.number((entry.is_mount_point ? mount_point_flag : 0) | (entry.is_doubted ? doubted_flag : 0) |
               (entry.is_compressed() ? compressed_flag : 0));
    if (entry.is_compressed()) out.number(entry.stream_bytes);
  }
  return std::move(out.bytes);
}

std::string encode_manifest_for_pack(const Manifest& manifest) {
  return encode_entries(manifest, first_version).bytes;
}

Manifest parse_manifest(std::string_view bytes, std::string_view name, std::uint64_t most_entries) {
  if (!bytes.starts_with(manifest_title)) throw damaged_manifest(name);
  if (!bytes.starts_with(first_version) && !bytes.starts_with(second_version) &&
      !bytes.starts_with(third_version)) {
    throw Error(ErrorKind::unsupported, name, "the manifest is of an unknown version",
                "use a newer aes_cluster");
  }
  Decoder in{bytes.substr(first_version.size()), damaged_manifest(name)};
  Manifest manifest;
  manifest.complete = in.number(1) != 0;
  const std::uint64_t count = in.number(in.rest.size());
  if (count > most_entries) throw oversized_manifest(name);
  for (std::uint64_t i = 0; i < count; ++i) {
    // Braces read their elements in order.
    manifest.entries.push_back(
        {in.text(), static_cast<EntryKind>(in.number(static_cast<int>(EntryKind::hard_link))), in.word(),
         in.word(), in.word(), in.number(largest_file_bytes - 1), in.time(), in.time(), in.text()});
    // Only a job's own progress has ranges, and that is read without a limit.
    for (std::uint64_t ranges = in.number(most_entries == unbounded ? unbounded : 0); ranges > 0; --ranges) {
      const Range range{in.number(), in.number()};
      if (range.begin >= range.end) throw damaged_manifest(name);
      manifest.partial[i].add(range);
    }
  }
  if (!bytes.starts_with(first_version)) parse_notes(in, manifest);
  if (!in.rest.empty()) throw damaged_manifest(name);
  return manifest;
}

TreeOrigin TreeOrigin::of(const Manifest& manifest, std::string_view header) {
  const std::string& data = manifest.entries.at(0).data;
  const std::size_t end = data.find('\0');
  return {data.substr(0, end), end == std::string::npos ? std::string(header) : data.substr(end + 1)};
}

bool forms_a_tree(const Manifest& manifest) {
  const auto& entries = manifest.entries;
  if (entries.empty() || !entries[0].path.empty() || entries[0].kind != EntryKind::folder ||
      !manifest.partial.empty())
    return false;
  std::unordered_map<std::string_view, EntryKind> kinds(entries.size());
  kinds.emplace("", EntryKind::folder);
  const auto is = [&](std::string_view path, EntryKind kind) {
    const auto found = kinds.find(path);
    return found != kinds.end() && found->second == kind;
  };
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    const std::string_view path = entry.path;
    const std::size_t slash = path.rfind('/');
    const bool placed =
        slash != 0 && is(parent_of(path), EntryKind::folder) && is_plain_name(path.substr(slash + 1));
    const bool aimed = entry.kind == EntryKind::hard_link
                           ? is(entry.data, EntryKind::file)
                           : entry.kind != EntryKind::link || entry.data.find('\0') == std::string::npos;
    if (!placed || !aimed || !kinds.emplace(path, entry.kind).second) return false;
  }
  return true;
}

void check_structure(const Manifest& manifest, std::string_view name) {
  const auto suits_a_tree = [](const Entry& entry) {
    return entry.kind == EntryKind::file ? entry.data.size() == cobblestone_header_bytes
                                         : entry.kind != EntryKind::hard_link;
  };
  if (!forms_a_tree(manifest) || !std::ranges::all_of(manifest.entries, suits_a_tree))
    throw damaged_manifest(name);
}

}  // namespace aes_cluster
