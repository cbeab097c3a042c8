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

Handle open_for_reading(const std::filesystem::path& path) {
  silence_errors();
  return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), "H5Fopen"};
}

}  // namespace

void check(std::int64_t result, const char* call) {
  if (result >= 0) return;
  throw Error(ExitCode::failure, fmt::format("HDF5: {} failed: {}", call, printable(innermost_reason())),
              "check HDF5's installation, or run without a timing log");
}

void silence_errors() { check(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr), "H5Eset_auto"); }

StoredFile::StoredFile(const std::filesystem::path& path) : file_(open_for_reading(path)) {}

bool StoredFile::has(const char* name) const {
  const htri_t found = H5Lexists(file_.id(), name, H5P_DEFAULT);
  check(found, "H5Lexists");
  return found != 0;
}

std::int64_t StoredFile::number(const char* name) const {
  const Handle attribute(H5Aopen(file_.id(), name, H5P_DEFAULT), "H5Aopen");
  const Handle space(H5Aget_space(attribute.id()), "H5Aget_space");
  if (H5Sget_simple_extent_npoints(space.id()) != 1)
    throw Error(ExitCode::failure, fmt::format("HDF5: the attribute {} is not one number", name));
  std::int64_t value = 0;
  check(H5Aread(attribute.id(), H5T_NATIVE_INT64, &value), "H5Aread");
  return value;
}

}  // namespace aes_cluster::hdf5
