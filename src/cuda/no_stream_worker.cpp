// stream_worker.hpp for a build without CUDA.

#include "core/error.hpp"
#include "cuda/gpu.hpp"
#include "cuda/stream_worker.hpp"

namespace aes_cluster {
namespace {

[[noreturn]] void refuse_gpu_work() { throw Error(ExitCode::failure, "GPU: " + list_gpus().why_none); }

}  // namespace

std::optional<int> gpu_for(const void* /*input*/, const void* /*output*/) { return std::nullopt; }

int current_gpu() { refuse_gpu_work(); }

void wait_for_caller(CallerStream /*stream*/) { refuse_gpu_work(); }

std::unique_ptr<StreamWorker> make_stream_worker(int /*device*/) { refuse_gpu_work(); }

}  // namespace aes_cluster
