#pragma once

#include <cstring>

#include "cuda/runtime.hpp"

namespace aes_cluster {

// One secret Value in GPU memory, and the pinned memory that it passes through. The destructor wipes both.
// Keys are not passed as kernel arguments, because the driver copies those to buffers that we cannot wipe.
template <class Value>
class DeviceSecret {
 public:
  // The stream must outlive this.
  explicit DeviceSecret(cudaStream_t stream) : stream_(stream) {}
  DeviceSecret(const DeviceSecret&) = delete;
  DeviceSecret& operator=(const DeviceSecret&) = delete;

  ~DeviceSecret() {
    // These fail only on a GPU that no longer takes any work.
    static_cast<void>(cudaMemsetAsync(value_.get(), 0, sizeof(Value), stream_));
    static_cast<void>(cudaStreamSynchronize(stream_));
    explicit_bzero(staging_.bytes().data(), sizeof(Value));
  }

  // `make` fills in a Value on the host. The GPU's copy is valid for work that is queued on the stream before
  // the next load.
  template <class Make>
  void load(const Make& make) {
    wait_for(copied_);
    make(*reinterpret_cast<Value*>(staging_.bytes().data()));
    copy_async(value_.get(), staging_.bytes().data(), sizeof(Value), stream_);
    record(copied_, stream_);
  }

  [[nodiscard]] const Value* get() const { return reinterpret_cast<const Value*>(value_.get()); }

 private:
  cudaStream_t stream_;
  HostBuffer staging_ = allocate_mapped(sizeof(Value));
  DeviceBuffer value_ = allocate_on_device(sizeof(Value));
  CudaEvent copied_ = make_event();
};

}  // namespace aes_cluster
