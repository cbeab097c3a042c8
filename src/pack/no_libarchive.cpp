// Takes the place of tar_header.cpp in a build without libarchive.

#include "pack/tar_header.hpp"

namespace aes_cluster {
namespace {

Error no_libarchive_error() {
  return {ExitCode::usage,
          "this build has no libarchive, so it cannot make a pack, or open one whose index is damaged",
          "install libarchive's development package, and build the program again"};
}

}  // namespace

std::string write_tar_header(const TarMember& /*member*/) { throw no_libarchive_error(); }

ReadHeader read_tar_header(const TarSource& /*source*/, std::uint64_t /*offset*/) {
  throw no_libarchive_error();
}

void check_has_libarchive() { throw no_libarchive_error(); }

}  // namespace aes_cluster
