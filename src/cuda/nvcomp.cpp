#include "cuda/nvcomp.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "core/error.hpp"
#include "cuda/gpu.hpp"

namespace aes_cluster {
namespace {

[[noreturn]] void refuse() {
  const char* const cause = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread
  throw Error(ExitCode::failure,
              fmt::format("cannot load nvCOMP: {}", cause != nullptr ? cause : "no cause is known"));
}

// pip puts it where the loader does not look, so the place in which the build found it is tried too.
Nvcomp load() {
  const std::string name = fmt::format("libnvcomp.so.{}", NVCOMP_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_NOW);
  if (library == nullptr)
    library = dlopen(fmt::format("{}/{}", AES_CLUSTER_NVCOMP_FOLDER, name).c_str(), RTLD_NOW);
  if (library == nullptr) refuse();

  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (function == nullptr) refuse();
  };
  Nvcomp calls;
  find(calls.get_properties, "nvcompGetProperties");
  find(calls.most_frame_size, "nvcompBatchedZstdCompressGetMaxOutputChunkSize");
  find(calls.scratch_to_compress, "nvcompBatchedZstdCompressGetTempSize");
  find(calls.compress, "nvcompBatchedZstdCompressAsync");
  find(calls.alignments_to_expand, "nvcompBatchedZstdDecompressGetRequiredAlignments");
  find(calls.scratch_to_expand, "nvcompBatchedZstdDecompressGetTempSize");
  find(calls.expand, "nvcompBatchedZstdDecompressAsync");
  return calls;
}

}  // namespace

const Nvcomp& nvcomp() {
  static const Nvcomp calls = load();
  return calls;
}

void check_nvcomp(nvcompStatus_t status, std::string_view action) {
  if (status == nvcompSuccess) return;
  throw Error(ExitCode::failure,
              fmt::format("nvCOMP: cannot {}: it gave status {}", action, static_cast<int>(status)),
              "use --backend cpu, which compresses on the cores");
}

std::string load_nvcomp() {
  nvcompProperties_t properties{};
  check_nvcomp(nvcomp().get_properties(&properties), "tell its version");
  return fmt::format("{}.{}", properties.version / 1000, properties.version / 100 % 10);
}

}  // namespace aes_cluster
