#include "bench/scratch_file.hpp"

#include <unistd.h>

#include <cstdlib>

namespace aes_cluster::bench {

// The file is created and then unlinked, because NFS and other cluster file systems lack O_TMPFILE.
File make_scratch_file(const std::string& directory) {
  std::string path = directory + "/.aes_cluster-bench-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) {
    throw Error(ExitCode::failure, file_error(directory, "make a scratch file").what(),
                "name a folder that you can write to with --directory");
  }
  File file(descriptor, path);
  if (unlink(path.c_str()) != 0) throw file_error(path, "remove it");
  return file;
}

}  // namespace aes_cluster::bench
