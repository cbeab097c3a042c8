// NVTX needs no library to link. Its calls return at once unless a profiler has named one for it to load.

#include <nvtx3/nvToolsExt.h>

#include "cuda/gpu.hpp"

namespace aes_cluster {
namespace {

std::uint64_t begin_range(const Event& event) {
  nvtxEventAttributes_t range{};
  range.version = NVTX_VERSION;
  range.size = sizeof range;
  range.messageType = NVTX_MESSAGE_TYPE_ASCII;
  range.message.ascii = phase_names.at(static_cast<std::size_t>(event.phase)).data();  // ends in a NUL
  if (event.fragment != no_fragment) {
    range.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
    range.payload.ullValue = event.fragment;
  }
  return nvtxRangeStartEx(&range);
}

void end_range(std::uint64_t range) { nvtxRangeEnd(range); }

}  // namespace

void mark_phases_with_nvtx() { phase_marks = {begin_range, end_range}; }

}  // namespace aes_cluster
