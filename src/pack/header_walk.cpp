#include "pack/header_walk.hpp"

#include <climits>
#include <unordered_map>

#include "io/folder.hpp"
#include "pack/tar_header.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t type_offset = 156;  // in a tar header
constexpr std::size_t magic_offset = 257;
// Folders whose own headers are lost are made up from the paths below them. A stranger could ask for any
// number in that way.
constexpr std::uint64_t most_made_up_folders = 100'000;

struct DamagedChunk : std::exception {};

class HeaderWalk {
 public:
  explicit HeaderWalk(PlaintextReader& tar) : tar_(tar) {}

  WalkedPack run(std::uint64_t start, bool goes_on) {
    std::uint64_t at = find_header(start, false);
    if (const ReadHeader first = read(at); !is_root(first)) at = lose(start, goes_on);
    bool ended = false;
    while (!ended && at < tar_.size()) {
      ReadHeader header = read(at);
      ended = header.found == ReadHeader::Found::end;
      if (ended) break;
      const std::optional<std::uint64_t> next =
          header.found == ReadHeader::Found::member ? add(header, at) : std::nullopt;
      at = next ? *next : lose(at, goes_on);
    }
    // A tar that has no end was cut short.
    if (!ended && walked_.lost.empty()) walked_.lost.add({at, at + tar_end_bytes});
    walked_.index.layout.tar_bytes = ended ? at + tar_end_bytes : std::max(at, tar_.size());
    return std::move(walked_);
  }

 private:
  static bool is_root(const ReadHeader& header) {
    const Entry& entry = header.member.entry;
    return header.found == ReadHeader::Found::member && entry.kind == EntryKind::folder &&
           entry.path.find('/') == std::string::npos;
  }

  ReadHeader read(std::uint64_t at) try {
    const TarSource source = [&](std::uint64_t offset) {
      const std::optional<std::string_view> bytes = tar_.from(offset);
      if (!bytes) throw DamagedChunk();
      return *bytes;
    };
    return read_tar_header(source, at);
  } catch (const DamagedChunk&) {
    return {};
  }

  // The first block from `at` on that looks like a header, or the tar's end. A plain header that comes just
  // after a loss may be the second half of an extended one, and would then give a wrong name or size.
  std::uint64_t find_header(std::uint64_t at, bool after_loss) {
    for (; at < tar_.size(); at += tar_block_bytes) {
      const std::string_view block = tar_.from(at).value_or("");
      if (block.size() < tar_block_bytes || !block.substr(magic_offset).starts_with("ustar")) continue;
      if (block[type_offset] == 'x' || !std::exchange(after_loss, false)) return at;
    }
    return tar_.size();
  }

  // There is no usable header at `at`. Returns where to go on.
  std::uint64_t lose(std::uint64_t at, bool goes_on) {
    const std::uint64_t next = goes_on ? find_header(at + tar_block_bytes, true) : tar_.size();
    walked_.lost.add({at, std::max(next, at + tar_block_bytes)});
    return next;
  }

  // A name in the tar as a path within the tree.
  [[nodiscard]] std::optional<std::string> within_root(const std::string& name) const {
    const std::string& root = walked_.index.layout.root_name;
    if (name == root) return "";
    if (name.size() >= 2 * PATH_MAX || !name.starts_with(root + '/')) return std::nullopt;
    return name.substr(root.size() + 1);
  }

  // Returns where the member ends, or nothing if it does not belong to this tree.
  std::optional<std::uint64_t> add(ReadHeader& header, std::uint64_t at) {
    Entry& entry = header.member.entry;
    PackLayout& layout = walked_.index.layout;
    if (kinds_.empty()) layout.root_name = entry.path.substr(0, entry.path.find('/'));
    const std::optional<std::string> path = within_root(entry.path);
    if (!path || kinds_.contains(*path) || (!path->empty() && !has_folder(std::string(parent_of(*path)))))
      return std::nullopt;
    entry.path = *path;
    if (entry.kind == EntryKind::hard_link) {
      const std::optional<std::string> target = within_root(entry.data);
      if (!target || !kinds_.contains(*target)) return at + header.bytes;  // it was lost with its file
      entry.data = *target;
    }
    const std::uint64_t number = layout.members.size();
    std::uint64_t size = entry.size;
    if (header.member.extents)
      size = layout.extents.emplace(number, *header.member.extents).first->second.data_bytes();
    if (!header.member.attributes.empty())
      layout.attributes.emplace(number, std::move(header.member.attributes));
    add_entry(std::move(entry), {header.bytes, {at + header.bytes, at + header.bytes + size}});
    return layout.members.back().end();
  }

  bool has_folder(const std::string& path) {
    if (const auto found = kinds_.find(path); found != kinds_.end())
      return found->second == EntryKind::folder;
    if (walked_.lost.empty() || ++made_up_folders_ > most_made_up_folders ||
        (!path.empty() && !has_folder(std::string(parent_of(path)))))
      return false;
    add_entry({.path = path, .mode = 0700, .data = ""}, {});
    return true;
  }

  void add_entry(Entry entry, PackMember member) {
    kinds_.emplace(entry.path, entry.kind);
    walked_.index.manifest.entries.push_back(std::move(entry));
    walked_.index.layout.members.push_back(member);
  }

  PlaintextReader& tar_;
  WalkedPack walked_;
  std::unordered_map<std::string, EntryKind> kinds_;
  std::uint64_t made_up_folders_ = 0;
};

}  // namespace

WalkedPack walk_tar_headers(PlaintextReader& tar, std::uint64_t start, bool goes_on, std::string_view name) {
  WalkedPack walked = HeaderWalk(tar).run(start, goes_on);
  if (!walked.index.manifest.entries.empty()) check_pack_index(walked.index, name);
  return walked;
}

}  // namespace aes_cluster
