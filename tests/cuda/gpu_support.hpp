#pragma once

#include "core/error.hpp"
#include "cuda/gpu.hpp"
#include "samples.hpp"

namespace aes_cluster {

inline const GpuList& found_gpus() {
  static const GpuList found = list_gpus();
  return found;
}

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    if (found_gpus().gpus.empty()) GTEST_SKIP() << "no GPU: " << found_gpus().why_none;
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
