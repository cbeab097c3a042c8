#pragma once

#include "core/error.hpp"
#include "cuda/gpu.hpp"
#include "samples.hpp"

namespace aes_cluster {

inline const GpuList& gpu_survey() {
  static const GpuList survey = list_gpus();
  return survey;
}

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    if (gpu_survey().gpus.empty()) GTEST_SKIP() << "no GPU: " << gpu_survey().why_none;
  }

  Samples samples_{4};
};

// `words` must be in the message or the hint.
inline testing::AssertionResult fails_with(ExitCode code, std::string_view words,
                                           const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const std::string text = error.what() + ("; " + error.hint());
    const bool fits = error.code() == code && text.find(words) != std::string::npos &&
                      text.find('\n') == std::string::npos && !error.hint().empty();
    return testing::AssertionResult(fits) << "exit code " << static_cast<int>(error.code()) << ": " << text;
  }
  return testing::AssertionFailure() << "it succeeded";
}

}  // namespace aes_cluster
