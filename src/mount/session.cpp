#include "mount/session.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "core/host.hpp"
#include "core/trace.hpp"
#include "mount/file_system.hpp"

namespace aes_cluster {
namespace {

// What the threads share. It is never destroyed, since they are never joined.
struct Serving {
  FileSystem file_system;
  Path place;
  Channel to_server;
  fuse_session* session = nullptr;
  std::atomic<bool> is_watched = false;

  // A program that reads one piece after another asks again within microseconds, and waking a core that has
  // gone idle takes longer than serving it. So one thread stays awake for a moment after each request.
  void watch_for_next_request() {
    constexpr std::uint64_t watch_ns = 50'000;
    if (is_watched.exchange(true)) return;
    pollfd device{fuse_library().session_fd(session), POLLIN, 0};
    for (const std::uint64_t end = now_ns() + watch_ns; poll(&device, 1, 0) == 0 && now_ns() < end;)
      std::this_thread::yield();
    is_watched = false;
  }

  void serve() {
    const FuseLibrary& fuse = fuse_library();
    fuse_buf request{};  // NOLINT(bugprone-invalid-enum-default-initialization): it has no flags
    Notice end{Notice::Kind::unmounted};
    for (int size = 0; (size = fuse.session_receive_buf(session, &request)) != 0;) {
      if (size > 0) {
        fuse.session_process_buf(session, &request);
        watch_for_next_request();
      } else if (size != -EINTR && size != -EAGAIN) {
        end = Notice::of(Notice::Kind::failure, file_error(place.native(), "serve the mount", -size));
        break;
      }
    }
    std::free(request.mem);
    to_server.send(end);  // if the channel is full, another thread has told already
  }
};

fuse_session* new_session(FileSystem& file_system) {
  // Without allow_other, only this user gets in. Without default_permissions, no mode keeps them out.
  std::string name = "aes_cluster";
  std::string options = "-oro,nosuid,nodev,fsname=aes_cluster,subtype=aes_cluster";
  std::array words{name.data(), options.data()};
  fuse_args arguments{words.size(), words.data(), 0};
  const fuse_lowlevel_ops operations = FileSystem::operations();
  fuse_session* const session =
      fuse_library().session_new(&arguments, &operations, sizeof operations, &file_system);
  fuse_library().opt_free_args(&arguments);
  if (session == nullptr) throw Error(ExitCode::failure, "libfuse cannot begin a session");
  return session;
}

}  // namespace

void check_can_mount() {
  try {
    File::open("/dev/fuse", O_RDWR).close();
  } catch (const Error& error) {
    throw error.with_hint(fmt::format(
        "a mount needs FUSE: ask the site to allow it, or give a container --device /dev/fuse. {}",
        without_a_mount));
  }
  static_cast<void>(fuse_library());
}

Channel start_session(const ArchiveView& view, const Path& place, FaultListener listener) {
  auto [servers_end, own_end] = Channel::make_pair();
  Serving& serving = *new Serving{{view, std::move(listener)}, place, std::move(own_end)};
  serving.session = new_session(serving.file_system);
  // libfuse has printed the cause by now.
  if (fuse_library().session_mount(serving.session, place.c_str()) != 0) {
    throw Error(
        ErrorKind::failure, place.native(), "cannot mount there",
        fmt::format(
            "fusermount3, of the package fuse3, must be installed and allowed. It refuses some network "
            "file systems, so try a folder in /tmp. {}",
            without_a_mount));
  }
  // More than one for each core, since they also wait for the storage.
  const unsigned threads = std::clamp(2 * usable_cores(), 8U, 32U);
  for (unsigned i = 0; i < threads; ++i) std::thread(&Serving::serve, &serving).detach();
  return std::move(servers_end);
}

}  // namespace aes_cluster
