#include "timing/hdf5_handle.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "core/text.hpp"

namespace aes_cluster::hdf5 {
namespace {

// Valid until the next HDF5 call.
const char* innermost_reason() {
  const char* reason = nullptr;
  const H5E_walk2_t keep_first = [](unsigned depth, const H5E_error2_t* error, void* kept) -> herr_t {
    if (depth == 0) *static_cast<const char**>(kept) = error->desc;
    return 0;
  };
  const bool walked = H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, static_cast<void*>(&reason)) >= 0;
  return walked && reason != nullptr ? reason : "no reason given";
}

}  // namespace

void check(std::int64_t result, const char* call) {
  if (result >= 0) return;
  throw Error(ExitCode::failure, fmt::format("HDF5: {} failed: {}", call, printable(innermost_reason())),
              "check HDF5's installation, or run without a timing log");
}

void silence_errors() { check(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr), "H5Eset_auto"); }

}  // namespace aes_cluster::hdf5
