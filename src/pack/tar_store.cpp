#include "pack/tar_store.hpp"

#include "format/plain_file.hpp"
#include "pack/examine.hpp"

namespace aes_cluster {
namespace {

// Smaller files are opened for each read, since few reads reach any one of them.
constexpr std::uint64_t smallest_kept_bytes = 8 * mib;
constexpr std::size_t most_kept_files = 32;

}  // namespace

std::uint64_t TarStore::member_at(std::uint64_t offset) const {
  const std::vector<PackMember>& members = index_.layout.members;
  return narrow<std::uint64_t>(std::ranges::upper_bound(members, offset, {}, &PackMember::end) -
                               members.begin());
}

void TarStore::read(std::uint64_t offset, Bytes bytes) {
  const Range wanted{offset, offset + bytes.size()};
  const auto with = [&](Range range, const auto& fill) {
    const Range own = overlap(range, wanted);
    if (!own.empty()) fill(own.begin - range.begin, bytes.subspan(own.begin - offset, own.size()));
  };
  const auto zeros = [](std::uint64_t /*at*/, Bytes piece) { std::ranges::fill(piece, 0); };
  const PackLayout& layout = index_.layout;
  with({0, start_.size()}, [&](std::uint64_t at, Bytes piece) {
    std::ranges::copy(bytes_of(start_.substr(at, piece.size())), piece.begin());
  });
  for (std::uint64_t i = member_at(offset);
       i < layout.members.size() && layout.members[i].begin() < wanted.end; ++i) {
    const PackMember& member = layout.members[i];
    with({member.begin(), member.data.begin},
         [&](std::uint64_t at, Bytes piece) { read_header(i, at, piece); });
    with(member.data, [&](std::uint64_t at, Bytes piece) { read_data(i, at, piece); });
    with({member.data.end, member.end()}, zeros);
  }
  with({layout.tar_bytes - tar_end_bytes, layout.tar_bytes}, zeros);
}

void TarStore::read_header(std::uint64_t number, std::uint64_t offset, Bytes bytes) const {
  const std::string header = write_tar_header(tar_member_of(index_, number));
  if (header.size() != index_.layout.members[number].header_bytes) {
    throw Error(ErrorKind::failure, root_.name_of(index_.manifest.entries[number].path),
                "the ranks give it different tar headers", "use the same libarchive on every node");
  }
  std::ranges::copy(bytes_of(header).subspan(offset, bytes.size()), bytes.begin());
}

void TarStore::read_data(std::uint64_t number, std::uint64_t offset, Bytes bytes) {
  const auto read_from = [&](Store& store) {
    const Extents* const extents = index_.layout.extents_of(number);
    if (extents == nullptr) return store.read(offset, bytes);
    for (const Range piece : extents->in_file({offset, offset + bytes.size()}))
      store.read(piece.begin, std::exchange(bytes, bytes.subspan(piece.size())).first(piece.size()));
  };
  if (index_.layout.members[number].data.size() >= smallest_kept_bytes) return read_from(*large_file(number));
  const Entry& entry = index_.manifest.entries[number];
  PosixStore store(root_.open(entry.path, O_RDONLY), false);
  read_from(store);
  check_is_unchanged(store.file(), entry);
}

std::shared_ptr<PosixStore> TarStore::large_file(std::uint64_t number) {
  std::map<std::uint64_t, std::shared_ptr<PosixStore>> idle;  // they are closed after the lock is released
  std::unique_lock lock(mutex_);
  if (const auto found = open_.find(number); found != open_.end()) return found->second;
  for (auto each = open_.begin(); each != open_.end() && open_.size() >= most_kept_files;) {
    if (const auto candidate = each++; candidate->second.use_count() == 1)
      idle.insert(open_.extract(candidate));
  }
  const Entry& entry = index_.manifest.entries[number];
  File file = root_.open(entry.path, O_RDONLY);
  check_is_unchanged(file, entry);
  std::shared_ptr<PosixStore> store = open_[number] = maker_(std::move(file));
  lock.unlock();
  for (const auto& [other, closing] : idle)
    check_is_unchanged(closing->file(), index_.manifest.entries[other]);
  return store;
}

std::optional<std::uint64_t> TarStore::large_file_around(Range range) const {
  const std::uint64_t number = member_at(range.begin);
  if (number == index_.layout.members.size() || index_.layout.extents.contains(number)) return std::nullopt;
  const Range data = index_.layout.members[number].data;
  return data.size() >= smallest_kept_bytes && overlap(range, data) == range ? std::optional(number)
                                                                             : std::nullopt;
}

std::unique_ptr<Loan> TarStore::lend(Range range, const Pinner& pinner) {
  const std::optional<std::uint64_t> number = large_file_around(range);
  if (!number) return nullptr;
  const std::uint64_t start = index_.layout.members[*number].data.begin;
  const std::shared_ptr<PosixStore> store = large_file(*number);
  std::unique_ptr<Loan> loan = store->lend({range.begin - start, range.end - start}, pinner);
  if (loan) loan->lender = store;
  return loan;
}

std::optional<std::size_t> TarStore::direct_buffer_offset(std::uint64_t offset) {
  const std::optional<std::uint64_t> number = large_file_around({offset, offset + 1});
  if (!number) return std::nullopt;
  return large_file(*number)->direct_buffer_offset(offset - index_.layout.members[*number].data.begin);
}

void TarStore::check_unchanged() {
  const std::lock_guard lock(mutex_);
  for (const auto& [number, store] : open_)
    check_is_unchanged(store->file(), index_.manifest.entries[number]);
}

}  // namespace aes_cluster
