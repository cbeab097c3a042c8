#pragma once

// The two kernels that compression needs besides nvCOMP's. Each function queues one, and returns its launch's
// status.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace aes_cluster::kernels {

// Some bytes to copy, and the zeros that follow them. The addresses need no alignment.
struct Piece {
  const std::uint8_t* from;
  std::uint8_t* to;
  std::uint32_t bytes;
  std::uint32_t zeros;
};

cudaError_t copy_pieces(const Piece* pieces, std::size_t count, cudaStream_t stream);

// Sets a frame's flag if its two copies differ, and clears it otherwise. All is aligned to 16 bytes.
cudaError_t compare_frames(const std::uint8_t* first, const std::uint8_t* second, std::size_t frame_bytes,
                           std::size_t frames, std::uint8_t* differs, cudaStream_t stream);

}  // namespace aes_cluster::kernels
