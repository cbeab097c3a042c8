#include "cuda/nvcomp.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "core/shared_library.hpp"
#include "cuda/gpu.hpp"

namespace aes_cluster {
namespace {

// pip puts it where the loader does not look, so the place in which the build found it is tried too.
Nvcomp load() {
  const std::string name = fmt::format("libnvcomp.so.{}", NVCOMP_VER_MAJOR);
  const SharedLibrary library({name, fmt::format("{}/{}", AES_CLUSTER_NVCOMP_FOLDER, name)},
                              "cannot load nvCOMP");
  Nvcomp calls;
  library.find(calls.get_properties, "nvcompGetProperties");
  library.find(calls.most_frame_size, "nvcompBatchedZstdCompressGetMaxOutputChunkSize");
  library.find(calls.scratch_to_compress, "nvcompBatchedZstdCompressGetTempSize");
  library.find(calls.compress, "nvcompBatchedZstdCompressAsync");
  library.find(calls.alignments_to_expand, "nvcompBatchedZstdDecompressGetRequiredAlignments");
  library.find(calls.scratch_to_expand, "nvcompBatchedZstdDecompressGetTempSize");
  library.find(calls.expand, "nvcompBatchedZstdDecompressAsync");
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
