// The test stands in for a profiler, through the entry point that NVTX offers to one that is linked in.

#include <gtest/gtest.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "cuda/gpu.hpp"

namespace aes_cluster {
namespace {

std::vector<std::string> ranges_seen;

nvtxRangeId_t note_start(const nvtxEventAttributes_t* range) {
  std::string seen = range->message.ascii;
  if (range->payloadType != NVTX_PAYLOAD_UNKNOWN)
    seen.append(" ").append(std::to_string(range->payload.ullValue));
  ranges_seen.push_back(seen);
  return ranges_seen.size() - 1;
}

void note_end(nvtxRangeId_t range) { ranges_seen.push_back("end of " + ranges_seen.at(range)); }

int attach_profiler(NvtxGetExportTableFunc_t table_of) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(table_of(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable functions = nullptr;
  unsigned size = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &functions, &size) == 0) return 0;
  *functions[NVTX_CBID_CORE_RangeStartEx] = reinterpret_cast<NvtxFunctionPointer>(note_start);
  *functions[NVTX_CBID_CORE_RangeEnd] = reinterpret_cast<NvtxFunctionPointer>(note_end);
  return 1;
}

TEST(Nvtx, AProfilerSeesEachPhaseWithItsFragment) {
  Trace trace;
  const PhaseMarks before = phase_marks;
  mark_phases_with_nvtx();
  {
    const Timed sync(trace, Phase::sync);
    const Timed read(trace, Phase::read, 7);
  }
  phase_marks = before;
  EXPECT_EQ(ranges_seen, (std::vector<std::string>{"sync", "read 7", "end of read 7", "end of sync"}));
}

}  // namespace
}  // namespace aes_cluster

extern "C" {
NvtxInitializeInjectionNvtxFunc_t InitializeInjectionNvtx2_fnptr = aes_cluster::attach_profiler;
}
