// Takes the place of session.cpp in a build without the headers of libfuse.

#include "mount/session.hpp"

namespace aes_cluster {
namespace {

Error no_fuse_error() {
  return {ExitCode::failure, "this build has no libfuse 3, so it cannot mount",
          "install libfuse 3's development package, and build the program again. " +
              std::string(without_a_mount)};
}

}  // namespace

void check_can_mount() { throw no_fuse_error(); }

Channel start_session(const ArchiveView& /*view*/, const Path& /*place*/, FaultListener /*listener*/) {
  throw no_fuse_error();
}

}  // namespace aes_cluster
