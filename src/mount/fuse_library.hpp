#pragma once

// libfuse is loaded only when it is used, so that the program starts where it is absent.

#include <cstddef>

#define FUSE_USE_VERSION 31
#include <fuse_lowlevel.h>

namespace aes_cluster {

struct FuseLibrary {
  // From 3.17 on, the header has a macro of this name. The library still has the function.
  fuse_session* (*session_new)(fuse_args*, const fuse_lowlevel_ops*, std::size_t, void*) = nullptr;
  decltype(&fuse_opt_free_args) opt_free_args = nullptr;
  decltype(&fuse_session_fd) session_fd = nullptr;
  decltype(&fuse_session_mount) session_mount = nullptr;
  decltype(&fuse_session_receive_buf) session_receive_buf = nullptr;
  decltype(&fuse_session_process_buf) session_process_buf = nullptr;
  decltype(&fuse_req_userdata) req_userdata = nullptr;
  decltype(&fuse_add_direntry) add_direntry = nullptr;
  decltype(&fuse_add_direntry_plus) add_direntry_plus = nullptr;
  decltype(&fuse_reply_attr) reply_attr = nullptr;
  decltype(&fuse_reply_buf) reply_buf = nullptr;
  decltype(&fuse_reply_entry) reply_entry = nullptr;
  decltype(&fuse_reply_err) reply_err = nullptr;
  decltype(&fuse_reply_open) reply_open = nullptr;
  decltype(&fuse_reply_readlink) reply_readlink = nullptr;
  decltype(&fuse_reply_statfs) reply_statfs = nullptr;
};

// Throws if it cannot be loaded.
const FuseLibrary& fuse_library();

}  // namespace aes_cluster
