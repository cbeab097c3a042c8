#include "cli/process.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "core/error.hpp"

namespace aes_cluster {
namespace {

// The limit alone does not bind a dump that is piped to a collector, so the filter empties that one.
// PR_SET_DUMPABLE would do both, but also forbids MPI's copies between the ranks of a node.
void forbid_core_dumps() {
  const rlimit none{0, 0};
  if (setrlimit(RLIMIT_CORE, &none) != 0) throw file_error("setrlimit", "turn off core dumps");
  const int filter = open("/proc/self/coredump_filter", O_WRONLY | O_CLOEXEC);
  if (filter < 0) return;  // a kernel that makes no dumps
  const bool written = write(filter, "0", 1) == 1;
  if (close(filter) != 0 || !written) throw file_error("/proc/self/coredump_filter", "turn off core dumps");
}

}  // namespace

// Were standard error closed, the output could take its number, and messages would land in the data. Each
// is held the wrong way round, so that using it still fails.
void occupy_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) >= 0) continue;
    if (open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
      throw file_error("/dev/null", "open it");
  }
}

void discard_standard_input() {
  std::thread([] {
    std::array<char, 65536> unwanted{};
    while (read(STDIN_FILENO, unwanted.data(), unwanted.size()) > 0) continue;
  }).detach();
}

mode_t secure_process() {
  occupy_standard_descriptors();
  forbid_core_dumps();
  return 0666 & ~umask(077);
}

}  // namespace aes_cluster
