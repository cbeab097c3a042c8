#include "message/stored_message.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/openssl.hpp"
#include "core/serialize.hpp"
#include "engine/cpu_engine.hpp"
#include "message/header_copy.hpp"
#include "message/unreadable.hpp"

namespace aes_cluster {
namespace {

constexpr const char* restore_it =
    "restore it, or recall it from tape; decrypt --salvage recovers the other parts";

// Keeps the last chunk that it read, since a search tries one chunk under many numbers.
ChunkTrial chunk_trial(const Path& folder, const Cipher& cipher, bool salvages) {
  return [=, place = Range{unbounded, 0}, sealed = std::vector<std::uint8_t>()](
             std::uint64_t part, std::uint64_t offset, std::uint64_t chunk) mutable {
    if (std::exchange(place, {part, offset}) != Range{part, offset}) {
      sealed.resize(sealed_chunk_bytes);
      try {
        sealed.resize(File::open(folder / part_name(part), O_RDONLY).read_up_to(offset, sealed));
      } catch (const Error& error) {
        // A part that is missing, or that this user may not read, fails only the jobs that need it.
        const int cause = error.system_cause();
        if (cause != ENOENT && cause != EACCES && !(salvages && is_unreadable(error))) throw;
        sealed.clear();
      }
    }
    std::array<std::uint8_t, chunk_bytes> plaintext;
    const Task task{.cipher = cipher, .first_unit = chunk, .input_bytes = sealed.size()};
    return !sealed.empty() && !task.lacks_last_tag() &&
           run_on_cpu(task, sealed, Bytes(plaintext).first(task.output_bytes())).empty();
  };
}

Error lost_header_error(const Path& folder, const char* fault) {
  return {ErrorKind::damaged, (folder / part_name(0)).native(),
          fmt::format("its header {}, so the copy in {} is used", fault, header_copy_in(folder).native()),
          "use another copy of this part"};
}

}  // namespace

std::map<std::uint64_t, FileStatus> list_parts(const Path& folder) {
  std::map<std::uint64_t, FileStatus> parts;
  for (const std::string& name : names_in(folder)) {
    const auto index = part_index(name);
    const auto status = index ? status_of(folder / name) : std::nullopt;
    if (status && S_ISREG(status->st_mode)) parts.emplace(*index, *status);
  }
  if (parts.contains(0) || (!parts.empty() && !read_header_copy(folder).empty())) return parts;
  throw Error(ErrorKind::missing, (folder / part_name(0)).native(), "this part is missing",
              "restore it; it holds the header, without which no other part can be read");
}

StoredMessage::StoredMessage(Path path, bool in_parts, bool salvages)
    : path_(std::move(path)), in_parts_(in_parts), salvages_(salvages), seen_(look()) {
  set_ends(joined_parts(seen_.sizes));
}

StoredMessage::Snapshot StoredMessage::look() const {
  const File file = File::open(path_, O_RDONLY);
  if (in_parts_) {
    const auto parts = list_parts(path_);
    Sha256 inodes;
    Sha256 rest;
    PartSizes sizes;
    for (const auto& [part, status] : parts) {
      const std::string stamp = stamp_of(status) + "\n";
      inodes.add(bytes_of(std::to_string(status.st_ino) + "\n"));
      rest.add(bytes_of(stamp.substr(stamp.find(' '))));
      sizes[part] = size_of(status);
    }
    // Like a file's stamp, it has the inodes in its first word.
    return {{inodes.finish() + " " + rest.finish(), FileIdentity::of(file).place},
            parts.begin()->second,
            std::move(sizes)};
  }
  const FileStatus status = file.status();
  if (!S_ISREG(status.st_mode)) {
    throw Error(ErrorKind::usage, path_.native(),
                S_ISDIR(status.st_mode) ? "is a directory" : "not a regular file", "name a file");
  }
  check_ends_at(file, size_of(status));
  return {FileIdentity::of(file), status, {{0, size_of(status)}}, has_writer(file)};
}

std::string StoredMessage::first_bytes() const {
  return aes_cluster::first_bytes(File::open(file_of(0), O_RDONLY), cobblestone_header_bytes);
}

std::string StoredMessage::find_header(const Format& format) {
  if (!in_parts_) return first_bytes();
  std::string own;
  try {
    own = first_bytes();
  } catch (const Error& error) {
    std::string copy = loses_header(error) ? read_header_copy(path_) : "";
    if (copy.empty()) throw;
    header_fault_ = lost_header_error(path_, "cannot be read");
    return copy;
  }
  if (format.recognises(own)) return own;
  std::string copy = read_header_copy(path_);
  if (!format.recognises(copy)) return own;
  header_fault_ = lost_header_error(path_, "is damaged");
  return copy;
}

std::vector<Error> StoredMessage::faults_of_header(std::string_view header, bool reads_copy) const {
  // A first part that is missing has a fault of its own.
  if (header_fault_) return seen_.sizes.contains(0) ? std::vector{*header_fault_} : std::vector<Error>();
  const auto fault = in_parts_ && reads_copy ? fault_of_header_copy(path_, header) : std::nullopt;
  return fault ? std::vector{*fault} : std::vector<Error>();
}

Metadata StoredMessage::metadata() const {
  return {
      .mode =
          extended_attributes_of(file_of(seen_.sizes.begin()->first), seen_.first.st_mode & 0777).safe_mode,
      .modified = seen_.first.st_mtim,
      .group = seen_.first.st_gid};
}

// The first part has room for the header, even if that is lost.
PartSizes StoredMessage::sizes_with_header() const {
  PartSizes sizes = seen_.sizes;
  sizes[0] = std::max<std::uint64_t>(sizes[0], cobblestone_header_bytes);
  return sizes;
}

void StoredMessage::locate_parts(const Cipher& cipher) {
  if (in_parts_ && has_tags(cipher.mode))
    set_ends(aes_cluster::locate_parts(sizes_with_header(), chunk_trial(path_, cipher, salvages_)));
}

void StoredMessage::locate_parts_by_sizes(const Cipher& cipher) {
  if (in_parts_) part_chunks_ = chunks_in_each_part(sizes_with_header());
  if (!part_chunks_) return locate_parts(cipher);
  const auto [last, bytes] = *seen_.sizes.rbegin();
  expect_size(last == 0 ? bytes
                        : cobblestone_header_bytes + sealed_chunk_offset(last * *part_chunks_) + bytes);
}

void StoredMessage::locate_parts_reading_little(const Cipher& cipher) {
  const auto is_missing = [](const PartFault& fault) { return fault.error.kind() == ErrorKind::missing; };
  locate_parts_by_sizes(cipher);
  if (!std::ranges::all_of(faults(), is_missing)) locate_parts(cipher);
}

void StoredMessage::expect_size(std::uint64_t bytes) {
  PartEnds ends =
      part_chunks_ ? part_ends(*part_chunks_, std::min(bytes, largest_size_in_parts(*part_chunks_))) : ends_;
  ends.resize(narrow<std::size_t>(std::lower_bound(ends.begin(), ends.end() - 1, bytes) - ends.begin()) + 1);
  ends.back() = bytes;
  set_ends(std::move(ends));
}

void StoredMessage::set_ends(PartEnds ends) {
  ends_ = std::move(ends);
  gaps_.clear();
  for (std::uint64_t part = 0; part < ends_.size(); ++part) {
    if (const Range gap = gap_of(part); !gap.empty()) gaps_.push_back(gap);
  }
}

Range StoredMessage::gap_of(std::uint64_t part) const {
  if (part >= ends_.size()) return {};
  const auto found = seen_.sizes.find(part);
  const std::uint64_t reached = part_start(ends_, part) + (found == seen_.sizes.end() ? 0 : found->second);
  return {std::min(reached, ends_[part]), ends_[part]};
}

std::optional<Error> StoredMessage::fault_of(std::uint64_t part) const {
  const std::string name = file_of(part);
  if (part >= ends_.size())
    return Error(ErrorKind::unlisted, name, "lies after the last part", "move it out of the folder");
  const auto found = seen_.sizes.find(part);
  if (found == seen_.sizes.end()) return Error(ErrorKind::missing, name, "this part is missing", restore_it);
  const std::uint64_t room = part_size(ends_, part);
  if (found->second == room) return std::nullopt;
  const bool is_short = found->second < room;
  return Error(is_short ? ErrorKind::truncated : ErrorKind::damaged, name,
               fmt::format("{}has {} bytes, and should have {}", is_short ? "truncated: it " : "",
                           found->second, room),
               "use another copy; decrypt --salvage recovers what is there");
}

std::vector<StoredMessage::PartFault> StoredMessage::faults() const {
  std::vector<PartFault> found;
  const auto examine = [&](std::uint64_t part) {
    if (const auto error = fault_of(part)) found.push_back({*error, gap_of(part), part});
  };
  for (std::uint64_t part = 0; part < ends_.size(); ++part) examine(part);
  for (auto stray = seen_.sizes.lower_bound(ends_.size()); stray != seen_.sizes.end(); ++stray)
    examine(stray->first);
  return found;
}

PartCount StoredMessage::count_parts() const {
  PartCount count{ends_.size()};
  for (const PartFault& fault : faults()) {
    if (fault.error.kind() == ErrorKind::missing) ++count.missing;
    if (fault.error.kind() != ErrorKind::unlisted) count.sizes_fit = false;
  }
  return count;
}

Range StoredMessage::parts_of(Range bytes) const {
  const auto part_at = [&](std::uint64_t offset) {
    return narrow<std::uint64_t>(std::upper_bound(ends_.begin(), ends_.end() - 1, offset) - ends_.begin());
  };
  return bytes.empty() ? Range() : Range{part_at(bytes.begin), part_at(bytes.end - 1) + 1};
}

std::uint64_t StoredMessage::part_at_cut() const {
  const std::uint64_t last = ends_.size() - 1;
  const std::uint64_t full = last == 0 ? size() : part_size(ends_, 0) - cobblestone_header_bytes;
  const bool is_whole = part_size(ends_, last) == full && size() > cobblestone_header_bytes &&
                        (size() - cobblestone_header_bytes) % sealed_chunk_bytes == 0;
  return is_whole ? last + 1 : last;
}

std::uint64_t StoredMessage::absent_bytes_of(Range bytes) const {
  std::uint64_t absent = 0;
  for (auto gap = std::ranges::upper_bound(gaps_, bytes.begin, {}, &Range::end);
       gap != gaps_.end() && gap->begin < bytes.end; ++gap)
    absent += overlap(*gap, bytes).size();
  return absent;
}

std::optional<Error> StoredMessage::absence_of(Range bytes) const {
  const auto gap = std::ranges::upper_bound(gaps_, bytes.begin, {}, &Range::end);
  if (gap == gaps_.end() || overlap(*gap, bytes).empty()) return std::nullopt;
  return fault_of(parts_of(*gap).begin);
}

std::unique_ptr<Store> StoredMessage::open_store(const StoreMaker& maker) const {
  if (!in_parts_) return maker(File::open(path_, O_RDONLY));
  return make_parts_store(path_, path_, ends_, {.gaps_are_zeros = !gaps_.empty()}, maker);
}

std::unique_ptr<ItemReader> StoredMessage::read_in_place(const StoreMaker& maker) const {
  return std::make_unique<StoreReader>(
      in_parts_ ? make_parts_store(path_, path_, ends_, {}, maker) : open_store(maker), unbounded);
}

std::unique_ptr<ItemReader> StoredMessage::read(std::shared_ptr<Store> store) const {
  return std::make_unique<StoreReader>(std::move(store), in_parts_ ? size() : seen_.sizes.at(0));
}

std::unique_ptr<Store> StoredMessage::open_watched_store(const StoreMaker& maker) const {
  if (in_parts_) return open_store(maker);
  File file = File::open(path_, O_RDONLY);
  if (stamp_of(file.status()) != stamp()) throw changed_error(file.name());
  return maker(std::move(file));
}

std::unique_ptr<ItemReader> StoredMessage::read_watched(const StoreMaker& maker) const {
  return std::make_unique<StoreReader>(open_watched_store(maker), unbounded,
                                       [this] { return check_unchanged(); });
}

bool StoredMessage::check_unchanged() const {
  if (!status_of(path_)) throw changed_error(path_.native());
  const Snapshot now = look();
  if (now.identity.stamp != stamp()) throw changed_error(path_.native());
  return seen_.has_writer || now.has_writer;
}

std::string StoredMessage::describe() const { return serialize(seen_.identity.text(), ends_); }

bool StoredMessage::join(const std::string& description) {
  std::string identity;
  PartEnds ends;
  deserialize(description, identity, ends);
  set_ends(std::move(ends));
  return seen_.identity.matches(identity);
}

}  // namespace aes_cluster
