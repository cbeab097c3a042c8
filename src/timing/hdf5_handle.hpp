#pragma once

#include <hdf5.h>

#include <cstdint>
#include <utility>

namespace aes_cluster::hdf5 {

// Throws, with HDF5's own reason, if `result` is negative.
void check(std::int64_t result, const char* call);
// Keeps HDF5 from printing its errors itself.
void silence_errors();

// Owns an identifier of any kind: a file, dataset, attribute, dataspace, type or property list.
class Handle {
 public:
  Handle(hid_t id, const char* call) : id_(id) { check(id, call); }
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  // The result of closing is ignored. An image is complete once it is flushed, and the flush is checked.
  ~Handle() {
    if (id_ != H5I_INVALID_HID) static_cast<void>(H5Idec_ref(id_));
  }

  [[nodiscard]] hid_t id() const { return id_; }

 private:
  hid_t id_;
};

}  // namespace aes_cluster::hdf5
