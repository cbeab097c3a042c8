#include "cuda/kernels/frames.hpp"

namespace aes_cluster::kernels {
namespace {

constexpr unsigned block_threads = 256;

// One block does each piece.
__global__ void copy_kernel(const Piece* pieces) {
  const Piece piece = pieces[blockIdx.x];
  for (std::uint32_t i = threadIdx.x; i < piece.bytes + piece.zeros; i += block_threads)
    piece.to[i] = i < piece.bytes ? piece.from[i] : 0;
}

// One block does each frame.
__global__ void compare_kernel(const uint4* first, const uint4* second, std::size_t words,
                               std::uint8_t* differs) {
  unsigned difference = 0;
  for (std::size_t i = blockIdx.x * words + threadIdx.x; i < (blockIdx.x + 1) * words; i += block_threads) {
    const uint4 a = first[i];
    const uint4 b = second[i];
    difference |= (a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w);
  }
  const int any = __syncthreads_or(difference != 0);
  if (threadIdx.x == 0) differs[blockIdx.x] = any != 0;
}

}  // namespace

cudaError_t copy_pieces(const Piece* pieces, std::size_t count, cudaStream_t stream) {
  copy_kernel<<<static_cast<unsigned>(count), block_threads, 0, stream>>>(pieces);
  return cudaGetLastError();
}

cudaError_t compare_frames(const std::uint8_t* first, const std::uint8_t* second, std::size_t frame_bytes,
                           std::size_t frames, std::uint8_t* differs, cudaStream_t stream) {
  compare_kernel<<<static_cast<unsigned>(frames), block_threads, 0, stream>>>(
      reinterpret_cast<const uint4*>(first), reinterpret_cast<const uint4*>(second),
      frame_bytes / sizeof(uint4), differs);
  return cudaGetLastError();
}

}  // namespace aes_cluster::kernels
