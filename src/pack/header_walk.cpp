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

struct Header {
  TarMember member;
  PackMember place;
};

// Headers of which each leads to the next. One that was found by searching may lie in a tar that is itself a
// file of the pack, so what counts is where the chain begins and ends.
struct Chain {
  enum class End { marker, damage, garbage };
  Range bytes;
  End end = End::damage;
  std::vector<Header> headers{};
  bool proven = false;  // it begins at the pack's first member, or ends at the pack's end
};

struct DamagedChunk : std::exception {};

class ChainFinder {
 public:
  explicit ChainFinder(ChunkReader& tar) : tar_(tar) {}

  std::vector<Chain> find(std::uint64_t start, bool goes_on) {
    std::vector<Chain> chains;
    // The index fills the first chunk, and no block of it looks like a header.
    for (std::uint64_t at = next_header(std::max(start, chunk_bytes)); at < tar_.size();) {
      Chain chain = follow(at);
      const bool ends_pack =
          chain.end == Chain::End::marker && chain.bytes.end + tar_end_bytes == tar_.size();
      const bool is_last = ends_pack || (!has_lost_ && chain.end == Chain::End::marker);
      chain.proven = !has_lost_ || ends_pack;
      const std::uint64_t next = std::max(chain.bytes.end, at + tar_block_bytes);
      if (!chain.headers.empty() && (chain.proven || (goes_on && chain.end == Chain::End::damage)))
        chains.push_back(std::move(chain));
      if (is_last || !goes_on) break;
      has_lost_ = true;
      at = next_header(next);
    }
    return chains;
  }

 private:
  // The first block from `at` on that looks like a header, or the tar's end. A plain header that is the first
  // after damage may be the second half of an extended one, and would then give a wrong name or size. That
  // does not hold for one which could be the root's.
  std::uint64_t next_header(std::uint64_t at) {
    for (bool after_damage = false; at < tar_.size(); at += tar_block_bytes) {
      const std::optional<std::string_view> block = tar_.from(at);
      if (!block) has_lost_ = after_damage = true;
      if (!block || block->size() < tar_block_bytes || !block->substr(magic_offset).starts_with("ustar"))
        continue;
      const char type = block->at(type_offset);
      if (type == 'x' || (type == '5' && at % chunk_bytes == 0) || !std::exchange(after_damage, false))
        return at;
    }
    return tar_.size();
  }

  Chain follow(std::uint64_t at) {
    const TarSource source = [&](std::uint64_t offset) {
      const std::optional<std::string_view> bytes = tar_.from(offset);
      if (!bytes || bytes->empty()) throw DamagedChunk();
      return *bytes;
    };
    Chain chain{{at, at}};
    try {
      ReadHeader header = read_tar_header(source, at);
      for (; header.found == ReadHeader::Found::member; header = read_tar_header(source, chain.bytes.end)) {
        const TarMember& member = header.member;
        const std::uint64_t data = chain.bytes.end + header.bytes;
        const PackMember place{
            header.bytes,
            {data, data + (member.extents ? Extents(*member.extents).data_bytes() : member.entry.size)}};
        chain.headers.push_back({std::move(header.member), place});
        chain.bytes.end = place.end();
      }
      chain.end = header.found == ReadHeader::Found::end ? Chain::End::marker : Chain::End::garbage;
    } catch (const DamagedChunk&) {
      chain.end = Chain::End::damage;
    }
    return chain;
  }

  ChunkReader& tar_;
  bool has_lost_ = false;
};

class IndexBuilder {
 public:
  explicit IndexBuilder(WalkedPack& walked) : walked_(walked), layout_(walked.index.layout) {}

  void add(Chain& chain) {
    for (Header& header : chain.headers) {
      if (!add(header, chain.proven)) walked_.lost.add({header.place.begin(), header.place.end()});
    }
  }

 private:
  // A name in the tar as a path within the tree.
  [[nodiscard]] std::optional<std::string> within_root(const std::string& name) const {
    const std::string& root = layout_.root_name;
    if (name == root) return "";
    if (name.size() >= std::size_t{2} * PATH_MAX || !name.starts_with(root + '/')) return std::nullopt;
    return name.substr(root.size() + 1);
  }

  // Returns false if the member has no place in this tree.
  bool add(Header& header, bool proven) {
    Entry& entry = header.member.entry;
    if (kinds_.empty()) layout_.root_name = entry.path.substr(0, entry.path.find('/'));
    std::optional<std::string> path = within_root(entry.path);
    if (path && !proven && entry.kind != EntryKind::folder) *path += ".salvaged";
    if (!path || kinds_.contains(*path) || (!path->empty() && !has_folder(std::string(parent_of(*path)))))
      return false;
    entry.path = *path;
    if (entry.kind == EntryKind::hard_link) {
      const std::optional<std::string> target = within_root(entry.data);
      if (!target || !kinds_.contains(*target)) return false;  // it was lost with its file
      entry.data = *target;
    }
    const std::uint64_t number = layout_.members.size();
    if (header.member.extents) layout_.extents.emplace(number, *header.member.extents);
    if (!header.member.attributes.empty())
      layout_.attributes.emplace(number, std::move(header.member.attributes));
    add_entry(std::move(entry), header.place);
    return true;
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
    layout_.members.push_back(member);
  }

  WalkedPack& walked_;
  PackLayout& layout_;
  std::unordered_map<std::string, EntryKind> kinds_;
  std::uint64_t made_up_folders_ = 0;
};

bool is_root(const Entry& entry) {
  return entry.kind == EntryKind::folder && entry.path.find('/') == std::string::npos;
}

}  // namespace

WalkedPack walk_tar_headers(ChunkReader& tar, std::uint64_t start, bool goes_on, std::string_view name) {
  std::vector<Chain> chains = ChainFinder(tar).find(start, goes_on);
  WalkedPack walked;
  if (chains.empty()) return walked;
  const Chain& first = chains.front();
  const Chain& last = chains.back();
  const bool has_end = last.end == Chain::End::marker;
  // A tar that has no end was cut short.
  walked.index.layout.tar_bytes = std::max(last.bytes.end + tar_end_bytes, has_end ? 0 : tar.size());
  RangeSet known({0, first.proven && is_root(first.headers.front().member.entry)
                         ? first.bytes.begin
                         : std::max(start, chunk_bytes)});
  for (const Chain& chain : chains) known.add(chain.bytes);
  walked.lost = known.missing_from({0, has_end ? last.bytes.end : walked.index.layout.tar_bytes});

  IndexBuilder builder(walked);
  for (const bool proven : {true, false}) {
    for (Chain& chain : chains) {
      if (chain.proven == proven) builder.add(chain);
    }
  }
  if (!walked.index.manifest.entries.empty()) check_pack_index(walked.index, name);
  return walked;
}

}  // namespace aes_cluster
