#include "mpi/mpi_store.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <mutex>

#include "io/file_system.hpp"
#include "io/publish.hpp"
#include "io/write_windows.hpp"
#include "mpi/check.hpp"

namespace aes_cluster {
namespace {

void check_io(int result, const std::string& name, const char* action) {
  if (result == MPI_SUCCESS) return;
  throw Error(ExitCode::failure,
              fmt::format("{}: cannot {} through MPI-IO: {}", name, action, mpi_reason(result)),
              "try --io posix");
}

// A new name in this folder that MPI-IO can take. It reads a colon as a file system's prefix, aborts on a
// long path, and names a semaphore after the last part, where a stale one would hang the job.
std::string plain_name_in(const File& folder) {
  return fmt::format("{}/aes_cluster-new-{}", folder.descriptor_path(), new_id());
}

MPI_File open_handle(const std::string& path, int mode, MPI_Info hints, const std::string& name) {
  const std::lock_guard lock(mpi_turn);
  MPI_File handle = MPI_FILE_NULL;
  check_io(MPI_File_open(MPI_COMM_SELF, path.c_str(), mode, hints, &handle), name, "open it");
  return handle;
}

// Through a symbolic link that lasts only for the call.
MPI_File open_handle(const File& file, int mode) {
  const File folder = File::open(std::filesystem::temp_directory_path(), O_PATH | O_DIRECTORY);
  const std::string alias = plain_name_in(folder);
  if (symlink(file.descriptor_path().c_str(), alias.c_str()) != 0)
    throw file_error(folder.name(), "create a link in it");
  const std::unique_ptr<const char, int (*)(const char*)> remover(alias.c_str(), unlink);
  return open_handle(alias, mode, MPI_INFO_NULL, file.name());
}

int close_handle(MPI_File handle) {
  const std::lock_guard lock(mpi_turn);
  return MPI_File_close(&handle);
}

class Hints {
 public:
  Hints() { check_mpi(MPI_Info_create(&info_), "MPI_Info_create"); }
  Hints(const Hints&) = delete;
  Hints& operator=(const Hints&) = delete;
  ~Hints() { MPI_Info_free(&info_); }

  void set(const char* key, std::uint64_t value) {
    if (value != 0) check_mpi(MPI_Info_set(info_, key, std::to_string(value).c_str()), "MPI_Info_set");
  }
  [[nodiscard]] MPI_Info get() const { return info_; }

 private:
  MPI_Info info_ = MPI_INFO_NULL;
};

class MpiStore final : public PosixStore {
 public:
  MpiStore(File opened, bool durable, const Communicator& communicator)
      : PosixStore(std::move(opened), durable), communicator_(communicator) {
    const int access = file().access_mode();
    mode_ = access == O_RDONLY ? MPI_MODE_RDONLY : access == O_WRONLY ? MPI_MODE_WRONLY : MPI_MODE_RDWR;
    // Otherwise each write finds its blocks while it holds the file's lock. On a network file system, every
    // rank would send this request for the whole file to the servers.
    if (access != O_RDONLY && is_on_local_disk(file())) reserve_blocks(file());
    // On tmpfs each write would clear its new pages under that lock. Through a mapping, threads do so at
    // once.
    if (access == O_RDWR && is_in_memory(file())) windows_.emplace(file());
  }

  ~MpiStore() override {
    if (communicator_.lost()) return;
    for (MPI_File handle : idle_) close_handle(handle);
  }

  // MPI-IO keeps the cause of a short count to itself. POSIX moves the remainder, or names the cause.
  void read(std::uint64_t offset, Bytes bytes) override {
    const std::size_t moved = transfer(MPI_File_read_at, offset, bytes);
    file().read_at(offset + moved, bytes.subspan(moved));
  }

  void write(std::uint64_t offset, ConstBytes bytes) override {
    if (windows_) windows_->prepare({offset, offset + bytes.size()});
    const std::size_t moved = transfer(MPI_File_write_at, offset, bytes);
    file().write_at(offset + moved, bytes.subspan(moved));
    written(offset, bytes.size());
  }

  void sync() override {
    int result = MPI_SUCCESS;
    for (MPI_File handle : idle_) {
      if (result == MPI_SUCCESS) result = MPI_File_sync(handle);
    }
    PosixStore::sync();  // a failure is reported to every descriptor, and this one gives its cause
    check_io(result, file().name(), "sync it");
  }

  void close() override {
    windows_.reset();
    // NFS flushes at any close. That can be long, and must not be while the pulse waits for its turn.
    File::duplicate(file().descriptor(), file().name()).close();
    while (!idle_.empty()) check_io(close_handle(take_handle()), file().name(), "close it");
    PosixStore::close();
  }

 private:
  // How many bytes are known to have moved.
  template <class Call, class Span>
  std::size_t transfer(const Call& call, std::uint64_t offset, Span bytes) {
    MPI_File handle = take_handle();
    std::size_t done = 0;
    while (done < bytes.size()) {
      const int size = narrow<int>(std::min(gib, bytes.size() - done));
      MPI_Status status{};
      int count = 0;
      if (call(handle, narrow<MPI_Offset>(offset + done), &bytes[done], size, MPI_BYTE, &status) !=
              MPI_SUCCESS ||
          MPI_Get_count(&status, MPI_BYTE, &count) != MPI_SUCCESS || count != size) {
        break;
      }
      done += narrow<std::size_t>(size);
    }
    const std::lock_guard lock(mutex_);
    idle_.push_back(handle);
    return done;
  }

  // A handle serves one call at a time, so each lane gets its own.
  MPI_File take_handle() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return open_handle(file(), mode_);
    MPI_File handle = idle_.back();
    idle_.pop_back();
    return handle;
  }

  const Communicator& communicator_;
  int mode_ = MPI_MODE_RDONLY;
  std::optional<WriteWindows> windows_;
  std::mutex mutex_;
  std::vector<MPI_File> idle_;
};

}  // namespace

std::unique_ptr<PosixStore> make_mpi_store(const Communicator& communicator, File file, bool durable) {
  return std::make_unique<MpiStore>(std::move(file), durable, communicator);
}

void create_striped(const Path& path, const std::string& name, Striping striping) {
  Hints hints;
  hints.set("striping_factor", striping.count);
  hints.set("striping_unit", striping.bytes);
  const File folder = File::open(folder_of(path), O_PATH | O_DIRECTORY, name);
  const std::string created = plain_name_in(folder);
  check_io(close_handle(open_handle(created, MPI_MODE_CREATE | MPI_MODE_WRONLY, hints.get(), name)), name,
           "create it");
  publish(created, path, {.durable = false});
}

}  // namespace aes_cluster
