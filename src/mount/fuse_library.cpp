#include "mount/fuse_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "mount/session.hpp"

namespace aes_cluster {
namespace {

constexpr const char* fuse_file_name =
    FUSE_VERSION >= FUSE_MAKE_VERSION(3, 17) ? "libfuse3.so.4" : "libfuse3.so.3";

[[noreturn]] void refuse_without_libfuse() {
  const char* const cause = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread
  throw Error(ExitCode::failure,
              fmt::format("cannot mount without libfuse 3: {}", cause != nullptr ? cause : fuse_file_name),
              fmt::format("install the package fuse3. {}", without_a_mount));
}

FuseLibrary load_libfuse() {
  void* const library = dlopen(fuse_file_name, RTLD_NOW);
  if (library == nullptr) refuse_without_libfuse();
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (function == nullptr) refuse_without_libfuse();
  };
  FuseLibrary calls;
  find(calls.session_new, "fuse_session_new");
  find(calls.opt_free_args, "fuse_opt_free_args");
  find(calls.session_fd, "fuse_session_fd");
  find(calls.session_mount, "fuse_session_mount");
  find(calls.session_receive_buf, "fuse_session_receive_buf");
  find(calls.session_process_buf, "fuse_session_process_buf");
  find(calls.req_userdata, "fuse_req_userdata");
  find(calls.add_direntry, "fuse_add_direntry");
  find(calls.add_direntry_plus, "fuse_add_direntry_plus");
  find(calls.reply_attr, "fuse_reply_attr");
  find(calls.reply_buf, "fuse_reply_buf");
  find(calls.reply_entry, "fuse_reply_entry");
  find(calls.reply_err, "fuse_reply_err");
  find(calls.reply_open, "fuse_reply_open");
  find(calls.reply_readlink, "fuse_reply_readlink");
  find(calls.reply_statfs, "fuse_reply_statfs");
  return calls;
}

}  // namespace

const FuseLibrary& fuse_library() {
  static const FuseLibrary calls = load_libfuse();
  return calls;
}

}  // namespace aes_cluster
