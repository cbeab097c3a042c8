// What gpu.hpp declares for compression, in a build without nvCOMP.

#include "cuda/gpu.hpp"

namespace aes_cluster {
namespace {

[[noreturn]] void refuse_to_compress() {
  throw Error(ExitCode::failure, "this build has no nvCOMP, which compresses on a GPU");
}

}  // namespace

std::string load_nvcomp() { refuse_to_compress(); }

std::unique_ptr<BatchCompressor> make_gpu_compressor(const BatchSettings& /*settings*/, Engine& /*engine*/,
                                                     Trace& /*trace*/) {
  refuse_to_compress();
}

}  // namespace aes_cluster
