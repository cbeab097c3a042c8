#include "job/inputs/stored_pack.hpp"

#include <fmt/core.h>

#include "format/envelope.hpp"
#include "io/file_version.hpp"
#include "job/inputs/input.hpp"
#include "mpi/serialize.hpp"
#include "pack/header_walk.hpp"

namespace aes_cluster {
namespace {

// The chunks that hold these bytes of the plaintext.
Range sealed_around(Range plaintext) {
  const Range chunks = widened(plaintext, chunk_bytes);
  return {cobblestone_header_bytes + sealed_offset(chunks.begin),
          cobblestone_header_bytes + sealed_offset(chunks.end)};
}

std::optional<std::uint64_t> chunks_in_each_part(const PartSizes& sizes) {
  const std::uint64_t stride = sizes.at(0) - cobblestone_header_bytes;
  const bool fit =
      std::ranges::all_of(sizes, [&](const auto& part) { return part.first == 0 || part.second <= stride; });
  return fit && stride != 0 && stride % sealed_chunk_bytes == 0 ? std::optional(stride / sealed_chunk_bytes)
                                                                : std::nullopt;
}

}  // namespace

void StoredPack::check_exists() const {
  check_encrypted_input_exists(path_);
  if (std::filesystem::is_directory(path_)) static_cast<void>(list_parts(path_));
}

void StoredPack::open(const JobKey& key) {
  const FileStatus status = File::open(path_, O_RDONLY).status();
  in_parts_ = S_ISDIR(status.st_mode);
  for (const auto& [part, found] :
       in_parts_ ? list_parts(path_) : std::map<std::uint64_t, FileStatus>{{0, status}})
    sizes_[part] = size_of(found);
  const FirstHeader header = FirstHeader::of(path_);
  message_ = key.format->join(header.bytes, Direction::decrypt, header.name);
  if (in_parts_) part_chunks_ = chunks_in_each_part(sizes_);
  if (part_chunks_) {
    const auto [last, bytes] = *sizes_.rbegin();
    set_size(last == 0 ? bytes
                       : cobblestone_header_bytes + sealed_chunk_offset(last * *part_chunks_) + bytes);
  } else {
    ends_ = in_parts_ ? locate_parts(sizes_, chunk_trial(path_, message_.plan.cipher)) : joined_parts(sizes_);
    set_size(ends_.back());
  }
}

void StoredPack::set_size(std::uint64_t bytes) {
  size_ = bytes;
  set_input_size(message_.plan, bytes, path_.native());
  if (part_chunks_) ends_ = part_ends(*part_chunks_, std::min(bytes, largest_size_in_parts(*part_chunks_)));
  gaps_.clear();
  for (std::uint64_t part = 0; part < ends_.size(); ++part) {
    const std::uint64_t reached = part_start(ends_, part) + (sizes_.contains(part) ? sizes_[part] : 0);
    if (reached < ends_[part]) gaps_.push_back({reached, ends_[part]});
  }
  if (ends_.back() < bytes) gaps_.push_back({ends_.back(), bytes});
}

bool StoredPack::is_a_pack(const JobKey& key) {
  open(key);
  const std::unique_ptr<Store> store = open_store(posix_maker());
  return starts_a_pack(PlaintextReader(*store, message_.plan).from(0).value_or(""));
}

// Nothing if it is damaged. Sets `index_bytes` if the first chunk tells them.
std::optional<PackIndex> StoredPack::read_index(PlaintextReader& tar, bool salvage,
                                                std::uint64_t& index_bytes) {
  const std::optional<std::string_view> first = tar.from(0);
  if (!first) return std::nullopt;
  if (!starts_a_pack(*first)) {
    if (message_.plan.truncated() && first->empty()) throw truncation_error(path_.native(), message_.plan);
    throw Error(ErrorKind::usage, path_.native(), "is one encrypted file, and not a pack or a directory tree",
                "name a file for --against, or drop --unpack and --files-from; if it is a tar, pipe decrypt "
                "--output - into tar");
  }
  index_bytes = index_bytes_of(*first, path_.native());
  const Range sealed = sealed_around({0, index_bytes});
  set_size(std::max(size_, sealed.end));
  if (const auto absence = salvage ? std::nullopt : absence_of(sealed)) {
    throw absence->with_hint(
        fmt::format("the index needs {}; if that is lost, --salvage goes by the tar's own headers",
                    in_parts_ ? "the parts up to " + part_name(parts_of(sealed).end - 1)
                              : fmt::format("the first {} bytes", sealed.end)));
  }
  // Chunk by chunk, so that memory is spent only on what is authentic.
  std::string bytes;
  while (bytes.size() < index_bytes) {
    const std::optional<std::string_view> chunk = tar.from(bytes.size());
    if (!chunk || chunk->empty()) return std::nullopt;
    bytes += *chunk;
  }
  listed_from_.add(sealed);
  return parse_pack_index(bytes, path_.native());
}

WorkList StoredPack::list(const JobKey& key, bool salvage, bool strict, Console& console) {
  open(key);
  const std::unique_ptr<Store> store = open_store(posix_maker());
  PlaintextReader tar(*store, message_.plan);
  WorkList work;
  work.direction = Direction::decrypt;
  work.name = path_;
  work.manifest_header = message_.header;
  std::uint64_t index_bytes = 0;
  std::optional<PackIndex> index = read_index(tar, salvage, index_bytes);
  if (!index) {
    const Error damage(ErrorKind::damaged, work.name, "its index is damaged", "use another copy");
    WalkedPack walked = walk_tar_headers(tar, index_bytes, salvage, work.name);
    const char* const hint = salvage
                                 ? "use another copy"
                                 : "use another copy; --salvage searches for the headers after the damage";
    if (walked.index.manifest.entries.empty())
      throw Error(ErrorKind::damaged, work.name,
                  "its first chunks are damaged, and no tar headers follow them", hint);
    strict ? work.failures.push_back(damage)
           : console.warn(fmt::format("warning: {}, so the tar's own headers serve; make the pack anew",
                                      damage.what()));
    for (const Range lost : walked.lost.ranges()) {
      work.failures.emplace_back(
          ErrorKind::damaged, work.name,
          fmt::format("nothing tells which entries lay between bytes {} and {} of its tar", lost.begin,
                      lost.end),
          hint);
    }
    index = std::move(walked.index);
    index->manifest.complete = walked.lost.empty();
    listed_from_.add({0, cobblestone_header_bytes + sealed_size(index->layout.tar_bytes)});
  }
  set_size(cobblestone_header_bytes + sealed_size(index->layout.tar_bytes));
  work.manifest = std::move(index->manifest);
  work.items.resize(work.manifest.entries.size());
  work.pack = {message_.plan, std::move(index->layout)};

  const auto is_link = [](const Entry& entry) { return entry.kind == EntryKind::hard_link; };
  if (std::ranges::none_of(work.manifest.entries, is_link)) return work;
  const auto numbers = work.index_by_path();
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (is_link(work.entry(i))) work.pack->first_names.emplace(i, numbers.at(work.entry(i).data));
  }
  return work;
}

std::optional<Error> StoredPack::absence_of(Range sealed) const {
  const auto gap = std::ranges::upper_bound(gaps_, sealed.begin, {}, &Range::end);
  if (gap == gaps_.end() || overlap(*gap, sealed).empty()) return std::nullopt;
  const std::uint64_t part = parts_of(*gap).begin;
  if (!sizes_.contains(part))
    return Error(ErrorKind::missing, file_of(part).native(), "this part is missing",
                 "recall it; list names the parts that hold each file");
  return Error(ErrorKind::truncated, file_of(part).native(),
               fmt::format("truncated: it has only {} bytes", sizes_.at(part)),
               "use another copy; decrypt --salvage recovers what is there");
}

std::uint64_t StoredPack::absent_bytes_of(Range sealed) const {
  std::uint64_t bytes = 0;
  for (auto gap = std::ranges::upper_bound(gaps_, sealed.begin, {}, &Range::end);
       gap != gaps_.end() && gap->begin < sealed.end; ++gap)
    bytes += overlap(*gap, sealed).size();
  return bytes;
}

std::uint64_t StoredPack::present_bytes() const { return size_ - absent_bytes_of({0, size_}); }

std::vector<Error> StoredPack::surplus() const {
  std::vector<Error> errors;
  for (const auto& [part, bytes] : sizes_) {
    const std::uint64_t room =
        part < ends_.size() ? overlap({part_start(ends_, part), ends_[part]}, {0, size_}).size() : 0;
    if (bytes > room)
      errors.emplace_back(ErrorKind::damaged, file_of(part).native(),
                          fmt::format("has {} bytes, and should have {}", bytes, room), "use another copy");
  }
  return errors;
}

Range StoredPack::parts_of(Range sealed) const {
  const auto part_at = [&](std::uint64_t offset) {
    return narrow<std::uint64_t>(std::upper_bound(ends_.begin(), ends_.end() - 1, offset) - ends_.begin());
  };
  return sealed.empty() ? Range() : Range{part_at(sealed.begin), part_at(sealed.end - 1) + 1};
}

std::string StoredPack::describe() const {
  return serialize(FileIdentity::of(File::open(path_, O_RDONLY)).text(), in_parts_, sizes_, ends_, gaps_);
}

bool StoredPack::join(const std::string& description) {
  std::string identity;
  deserialize(description, identity, in_parts_, sizes_, ends_, gaps_);
  return FileIdentity::of(File::open(path_, O_RDONLY)).matches(identity);
}

std::unique_ptr<Store> StoredPack::open_store(const StoreMaker& maker) const {
  if (!in_parts_) return maker(File::open(path_, O_RDONLY));
  return make_parts_store(path_, path_, ends_, {.gaps_are_zeros = !gaps_.empty()}, maker);
}

}  // namespace aes_cluster
