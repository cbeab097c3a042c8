#pragma once

#include "cuda/gpu.hpp"
#include "cuda/kernels/frames.hpp"
#include "cuda/nvcomp.hpp"
#include "cuda/runtime.hpp"

namespace aes_cluster {

// A batch goes round three buffers in the GPU's memory:
//
//   data --compress--> spare --lay out--> slabs --expand--> spare, which must equal data
//                                         slabs --seal----> data
//
// So it is the very bytes that are sealed which are checked.
class GpuCompressor : public BatchCompressor {
 public:
  GpuCompressor(const BatchSettings& settings, Engine& engine, Trace& trace);
  GpuCompressor(const GpuCompressor&) = delete;
  GpuCompressor& operator=(const GpuCompressor&) = delete;
  ~GpuCompressor() override;

  void upload(std::uint64_t index, ConstBytes data) override;
  std::vector<Slab> compress(Range numbers, StreamId id) override;
  void seal(const Cipher& cipher, std::uint64_t first_chunk) override;
  void download(Bytes buffer, SealedSink& sink) override;

 protected:
  // Called when the slabs have been laid out in GPU memory, before they are checked. A test spoils them here.
  virtual void laid_out(const std::vector<Slab>& /*slabs*/, Bytes /*on_gpu*/, cudaStream_t /*stream*/) {}

 private:
  // An array in host memory that kernels read and write where it lies.
  template <class T>
  class Shared {
   public:
    explicit Shared(std::size_t count) : buffer_(allocate_mapped(count * sizeof(T))) {}
    [[nodiscard]] T* data() const { return reinterpret_cast<T*>(buffer_.bytes().data()); }
    T& operator[](std::size_t index) const { return data()[index]; }

   private:
    HostBuffer buffer_;
  };

  // What one call of nvCOMP takes and gives, for each frame.
  struct Call {
    explicit Call(std::size_t frames)
        : from(frames), from_sizes(frames), to(frames), rooms(frames), to_sizes(frames), statuses(frames) {}
    Shared<const void*> from;
    Shared<std::size_t> from_sizes;
    Shared<void*> to;
    Shared<std::size_t> rooms;
    Shared<std::size_t> to_sizes;
    Shared<nvcompStatus_t> statuses;
  };

  void make_room_for(std::uint64_t frame_bytes);
  std::vector<Slab> make_frames(Range numbers);
  void lay_out(const std::vector<Slab>& slabs, StreamId id);
  void check_on_gpu(const std::vector<Slab>& slabs);
  void check_sample(const std::vector<Slab>& slabs);
  [[noreturn]] void refuse(std::uint64_t data_offset) const;
  void wait_for_copy();
  void wait_for_kernels();

  BatchSettings settings_;
  Engine& engine_;
  Trace& trace_;
  std::size_t most_frames_;
  CudaStream stream_;
  CudaEvent copied_;
  CudaEvent computed_;
  Call call_;
  Shared<std::uint8_t> differs_;
  Shared<kernels::Piece> pieces_;
  Shared<std::uint8_t> headers_;  // of the heads and the padding

  std::uint64_t frame_bytes_ = 0;  // that the next three are for
  std::size_t frame_room_ = 0;
  std::size_t scratch_bytes_ = 0;
  DeviceBuffer scratch_;
  DeviceBuffer data_;
  DeviceBuffer spare_;
  DeviceBuffer slabs_;

  // Some bytes of the batch as the host had them, which libzstd must find in their frame.
  std::uint64_t sample_offset_ = 0;
  std::string sample_;
  std::uint64_t stream_bytes_ = 0;
  Range sealed_;  // where the batch goes in its file
};

}  // namespace aes_cluster
