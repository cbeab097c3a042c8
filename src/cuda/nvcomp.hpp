#pragma once

// NVIDIA's nvCOMP. It is large and optional, so it is loaded only when a job is about to use it.

#include <nvcomp/zstd.h>

#include <string_view>

namespace aes_cluster {

struct Nvcomp {
  decltype(&nvcompGetProperties) get_properties = nullptr;
  decltype(&nvcompBatchedZstdCompressGetMaxOutputChunkSize) most_frame_size = nullptr;
  decltype(&nvcompBatchedZstdCompressGetTempSize) scratch_to_compress = nullptr;
  decltype(&nvcompBatchedZstdCompressAsync) compress = nullptr;
  decltype(&nvcompBatchedZstdDecompressGetRequiredAlignments) alignments_to_expand = nullptr;
  decltype(&nvcompBatchedZstdDecompressGetTempSize) scratch_to_expand = nullptr;
  decltype(&nvcompBatchedZstdDecompressAsync) expand = nullptr;
};

// Throws if the library cannot be loaded.
const Nvcomp& nvcomp();

// Throws "nvCOMP: cannot ACTION".
void check_nvcomp(nvcompStatus_t status, std::string_view action);

}  // namespace aes_cluster
