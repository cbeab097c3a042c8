#include "mount/file_system.hpp"

#include <unistd.h>

#include <climits>

namespace aes_cluster {
namespace {

constexpr double forever_seconds = 1e9;
constexpr std::uint64_t status_block_bytes = 512;
// Programs take this for the size of their reads.
constexpr std::uint64_t good_read_bytes = 128 * kib;

mode_t type_of(EntryKind kind) {
  if (kind == EntryKind::folder) return S_IFDIR;
  return kind == EntryKind::link ? S_IFLNK : S_IFREG;
}

// A reply fails only if its request was interrupted or the mount has gone, and then nobody waits for it.
int replied(int /*result*/) { return 0; }

// Where a read of several pages for the cache fails, no program hears of it. The kernel asks again for each
// page that is really wanted.
bool looks_ahead(std::size_t size, const fuse_file_info& file) {
  return size > narrow<std::size_t>(getpagesize()) && (file.flags & O_DIRECT) == 0;
}

}  // namespace

FileSystem::FileSystem(const ArchiveView& view, FaultListener listener)
    : view_(view),
      files_(view),
      user_(geteuid()),
      group_(getegid()),
      link_counts_(view.size()),
      listener_(std::move(listener)) {
  for (std::uint64_t i = 0; i < view.size(); ++i) {
    ++link_counts_[view.first_name_of(i)];
    if (view.entry(i).is_file()) blocks_ += divide_up(view.data_bytes(i), status_block_bytes);
    if (view.entry(i).kind != EntryKind::folder) continue;
    ++link_counts_[i];                                          // "."
    if (i != 0) ++link_counts_[view.directory().folder_of(i)];  // ".."
  }
}

template <auto Method, class... Arguments>
void FileSystem::answer(fuse_req_t request, fuse_ino_t inode, Arguments... arguments) {
  FileSystem& self = *static_cast<FileSystem*>(fuse_library().req_userdata(request));
  int cause = EIO;
  try {
    cause = inode - 1 < self.view_.size() ? (self.*Method)(request, inode - 1, arguments...) : ESTALE;
  } catch (const std::exception&) {
    self.listener_(as_error(std::current_exception()), /*is_refusal=*/true);
  }
  if (cause != 0) replied(self.fuse_.reply_err(request, cause));
}

fuse_lowlevel_ops FileSystem::operations() {
  fuse_lowlevel_ops table{};
  table.init = [](void* self, fuse_conn_info* connection) {
    static_cast<FileSystem*>(self)->negotiate(*connection);
  };
  table.lookup = answer<&FileSystem::look_up>;
  table.getattr = answer<&FileSystem::get_status>;
  table.access = answer<&FileSystem::check_access>;
  table.readlink = answer<&FileSystem::read_link>;
  table.open = answer<&FileSystem::open>;
  table.read = answer<&FileSystem::read>;
  table.opendir = answer<&FileSystem::open_folder>;
  table.readdir = answer<&FileSystem::read_folder<false>>;
  table.readdirplus = answer<&FileSystem::read_folder<true>>;
  table.statfs = answer<&FileSystem::get_totals>;
  return table;
}

void FileSystem::negotiate(fuse_conn_info& connection) {
  kernel_abilities_ = connection.capable;
  // With each listing the kernel gets the entries' statuses, and then needs no request for each name.
  connection.want &= ~static_cast<unsigned>(FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_AUTO_INVAL_DATA);
  constexpr unsigned most_reads_ahead = 64;
  connection.max_background = most_reads_ahead;
  connection.congestion_threshold = most_reads_ahead;
}

FileStatus FileSystem::status_of(std::uint64_t index) const {
  index = view_.first_name_of(index);
  const Entry& entry = view_.entry(index);
  FileStatus status{};
  status.st_ino = index + 1;
  status.st_uid = view_.gives_owners() ? entry.owner : user_;
  status.st_gid = view_.is_trusted() ? entry.group : group_;
  status.st_mode = type_of(entry.kind) | (entry.mode & 07777);
  // The mount itself is nosuid. But a copy, such as cp -a makes, must not run as someone else either.
  if (status.st_uid != entry.owner) status.st_mode &= ~mode_t{S_ISUID};
  status.st_nlink = link_counts_[index];
  status.st_size = narrow<off_t>(entry.kind == EntryKind::link ? entry.data.size() : entry.size);
  status.st_blocks = narrow<blkcnt_t>(divide_up(view_.data_bytes(index), status_block_bytes));
  status.st_blksize = good_read_bytes;
  status.st_atim = status.st_mtim = status.st_ctim = entry.modified;
  return status;
}

fuse_entry_param FileSystem::parameters_of(std::uint64_t index) const {
  const FileStatus status = status_of(index);
  return {.ino = status.st_ino,
          .generation = 0,
          .attr = status,
          .attr_timeout = forever_seconds,
          .entry_timeout = forever_seconds};
}

int FileSystem::look_up(fuse_req_t request, std::uint64_t folder, const char* name) {
  fuse_entry_param parameters{};  // inode 0 lets the kernel remember that there is no such name
  parameters.entry_timeout = forever_seconds;
  if (const auto found = view_.directory().find(folder, name)) parameters = parameters_of(*found);
  return replied(fuse_.reply_entry(request, &parameters));
}

int FileSystem::get_status(fuse_req_t request, std::uint64_t index, fuse_file_info* /*file*/) {
  const FileStatus status = status_of(index);
  return replied(fuse_.reply_attr(request, &status, forever_seconds));
}

// Whoever has the key may read everything. The kernel refuses writing by itself.
int FileSystem::check_access(fuse_req_t request, std::uint64_t index, int wanted) {
  const mode_t mode = status_of(index).st_mode;
  if ((wanted & X_OK) != 0 && !S_ISDIR(mode) && (mode & 0111) == 0) return EACCES;
  return replied(fuse_.reply_err(request, 0));
}

int FileSystem::read_link(fuse_req_t request, std::uint64_t index) {
  const Entry& entry = view_.entry(index);
  if (entry.kind != EntryKind::link) return EINVAL;
  if (entry.data.size() >= PATH_MAX) return ENAMETOOLONG;
  return replied(fuse_.reply_readlink(request, entry.data.c_str()));
}

// After ENOSYS, a kernel that has this ability opens every file without asking, and keeps its pages.
int FileSystem::open(fuse_req_t request, std::uint64_t /*index*/, fuse_file_info* file) {
  if ((kernel_abilities_ & FUSE_CAP_NO_OPEN_SUPPORT) != 0) return ENOSYS;
  file->keep_cache = 1;
  return replied(fuse_.reply_open(request, file));
}

int FileSystem::open_folder(fuse_req_t request, std::uint64_t /*index*/,
                            [[maybe_unused]] fuse_file_info* file) {
#ifdef FUSE_CAP_NO_OPENDIR_SUPPORT  // libfuse has it from 3.5 on
  if ((kernel_abilities_ & FUSE_CAP_NO_OPENDIR_SUPPORT) != 0) return ENOSYS;
#endif
  return replied(fuse_.reply_open(request, file));
}

// A short reply would tell the kernel that the file ends there, so a read gives all or nothing.
int FileSystem::read(fuse_req_t request, std::uint64_t index, std::size_t size, off_t offset,
                     fuse_file_info* file) {
  thread_local std::vector<std::uint8_t> buffer;
  const std::uint64_t file_bytes = view_.entry(index).size;
  const std::uint64_t begin = std::min(narrow<std::uint64_t>(offset), file_bytes);
  if (buffer.size() < size) buffer.resize(size);
  const Bytes bytes = Bytes(buffer).first(std::min(size, file_bytes - begin));
  try {
    view_.attempt([&] { files_.read(index, begin, bytes); });
  } catch (const Error& fault) {
    if (!looks_ahead(size, *file)) throw;
    listener_(fault, /*is_refusal=*/false);
    return EIO;
  }
  return replied(fuse_.reply_buf(request, text_of(bytes).data(), bytes.size()));
}

// An offset counts the names, of which the first two are "." and "..".
template <bool WithStatus>
int FileSystem::read_folder(fuse_req_t request, std::uint64_t folder, std::size_t size, off_t offset,
                            fuse_file_info* /*file*/) {
  const Directory& directory = view_.directory();
  const std::span<const std::uint32_t> inside = directory.entries_in(folder);
  std::vector<char> buffer(size);
  std::size_t used = 0;
  for (auto at = narrow<std::uint64_t>(offset); at < inside.size() + 2; ++at) {
    const std::uint64_t index = at == 0 ? folder : at == 1 ? directory.folder_of(folder) : inside[at - 2];
    const std::string name = at < 2 ? std::string(at + 1, '.') : std::string(directory.name_of(index));
    const fuse_entry_param parameters = parameters_of(index);
    char* const place = buffer.data() + used;
    const auto next = narrow<off_t>(at + 1);
    const std::size_t needed =
        WithStatus ? fuse_.add_direntry_plus(request, place, size - used, name.c_str(), &parameters, next)
                   : fuse_.add_direntry(request, place, size - used, name.c_str(), &parameters.attr, next);
    if (needed > size - used && used == 0) return ENAMETOOLONG;  // an empty reply would end the listing
    if (needed > size - used) break;
    used += needed;
  }
  return replied(fuse_.reply_buf(request, buffer.data(), used));
}

int FileSystem::get_totals(fuse_req_t request, std::uint64_t /*index*/) {
  struct statvfs totals {};
  totals.f_bsize = totals.f_frsize = status_block_bytes;
  totals.f_blocks = blocks_;
  totals.f_files = view_.size();
  totals.f_namemax = NAME_MAX;
  return replied(fuse_.reply_statfs(request, &totals));
}

}  // namespace aes_cluster
