#include "archive/trust.hpp"

#include <unistd.h>

#include <fmt/core.h>

#include "archive/manifest_file.hpp"
#include "compression/compressed_message.hpp"
#include "core/stop.hpp"

namespace aes_cluster {
namespace {

// Links, and files that have been lost, are in the manifest alone.
constexpr std::uint64_t entries_in_any_tree = 200'000;
constexpr std::uint64_t entries_for_each_name = 8;
constexpr std::uint64_t bytes_in_any_manifest = 32 * mib;
constexpr std::uint64_t bytes_for_each_name = 8 * kib;
constexpr std::uint64_t fewest_bytes_in_an_entry = 12;
constexpr std::uint64_t most_other_bytes_in_an_entry =
    100;  // than its path and its data, with its share of the tags

bool leads_outside(const Entry& link) {
  const Path target = (Path(parent_of(link.path)) / link.data).lexically_normal();
  return target.is_absolute() || (!target.empty() && *target.begin() == "..");
}

// Throws if the manifest has too many bytes.
std::uint64_t most_entries_from_a_stranger(const Folder& tree, const File& manifest) {
  const std::uint64_t bytes = size_of(manifest.status());
  if (bytes <= entries_in_any_tree * fewest_bytes_in_an_entry) return entries_in_any_tree;
  std::uint64_t names = 0;
  const auto count = [&](const std::string& /*path*/, const FileStatus& /*status*/) {
    if (stop_requested()) throw stopped_error(tree.name_of(""));
    ++names;
    return true;
  };
  tree.walk(count, [](const std::string& /*path*/, const Error& /*error*/) {});
  if (bytes > bytes_in_any_manifest + bytes_for_each_name * names) throw oversized_manifest(manifest.name());
  return entries_in_any_tree + entries_for_each_name * names;
}

void warn_of(const Contents& contents, const std::function<bool(std::uint64_t)>& holds, const char* what,
             Console& console) {
  std::uint64_t count = 0;
  std::uint64_t first = 0;
  for (std::uint64_t i = 0; i < contents.size(); ++i) {
    if (holds(i) && count++ == 0) first = i;
  }
  if (count == 0) return;
  console.warn(
      fmt::format("warning: {}{}: {}",
                  first == 0 ? contents.name : (Path(contents.name) / contents.entry(first).path).native(),
                  count > 1 ? fmt::format(" and {} more", count - 1) : "", what));
}

void disarm(Contents& contents, Console& console) {
  constexpr std::uint32_t set_id = S_ISUID | S_ISGID;
  warn_of(
      contents, [&](std::uint64_t i) { return (contents.entry(i).mode & set_id) != 0; },
      "set-ID bits are not restored, since an envelope does not say who sent the tree", console);
  warn_of_outward_links(contents, console);
  for (Entry& entry : contents.manifest.entries) entry.mode &= ~set_id;
  auto& all_attributes = contents.extras.attributes;
  const auto gives_rights = [](const FileAttributes::value_type& each) {
    return !is_user_attribute(each.first);
  };
  warn_of(
      contents,
      [&](std::uint64_t i) {
        return all_attributes.contains(i) && std::ranges::any_of(all_attributes[i], gives_rights);
      },
      "ACLs and capabilities are not restored, since an envelope does not say who sent the pack", console);
  for (auto& [i, attributes] : all_attributes) std::erase_if(attributes, gives_rights);
}

}  // namespace

bool may_be_a_strangers(const Location& data, const JobKey& key) {
  return key.from_envelope || name_exists(data.envelope());
}

Manifest read_tree_manifest(const Folder& tree, const File& manifest, const JobKey& key) {
  const std::uint64_t most = may_be_a_strangers({tree.name_of(""), PathKind::tree}, key)
                                 ? most_entries_from_a_stranger(tree, manifest)
                                 : unbounded;
  Manifest read = read_manifest(manifest, key, "manifest", most);
  check_structure(read, manifest.name());
  if (std::ranges::any_of(read.entries, has_impossible_sizes)) throw damaged_manifest(manifest.name());
  return read;
}

bool is_within_a_strangers_limits(const Manifest& manifest,
                                  const std::function<bool(std::uint64_t index)>& stays) {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t names = 0;
  for (std::uint64_t i = 0; i < manifest.entries.size(); ++i) {
    const Entry& entry = manifest.entries[i];
    if (!stays(i)) continue;
    ++entries;
    bytes += entry.path.size() + entry.data.size() + most_other_bytes_in_an_entry;
    if (entry.kind <= EntryKind::file) ++names;
  }
  return entries <= entries_in_any_tree + entries_for_each_name * names &&
         bytes <= bytes_in_any_manifest + bytes_for_each_name * names;
}

std::optional<std::uint64_t> first_privileged_file(const Contents& contents) {
  for (std::uint64_t i = 0; i < contents.size(); ++i) {
    const FileAttributes* const attributes = contents.attributes_of(i);
    const bool has_capability = attributes != nullptr && attributes->contains("security.capability");
    if (contents.entry(i).is_file() &&
        (has_capability || (contents.entry(i).mode & (S_ISUID | S_ISGID)) != 0))
      return i;
  }
  return std::nullopt;
}

void warn_of_outward_links(const Contents& contents, Console& console) {
  const auto leads_out = [&](std::uint64_t i) {
    return contents.entry(i).kind == EntryKind::link && leads_outside(contents.entry(i));
  };
  if (!contents.is_trusted)
    warn_of(contents, leads_out, "is a symbolic link that leads out of the tree", console);
}

void limit_rights(Contents& contents, Console& console) {
  for (const auto& [i, attributes] : contents.extras.attributes) {
    // An ACL that is restored widens the mode again.
    if (const auto acl = attributes.find(access_acl_name); acl != attributes.end())
      contents.manifest.entries[i].mode = mode_without_acl(acl->second, contents.entry(i).mode);
  }
  if (!contents.is_trusted) disarm(contents, console);
  contents.extras.gives_owners = contents.shape == Shape::pack && contents.is_trusted && geteuid() == 0;
}

}  // namespace aes_cluster
