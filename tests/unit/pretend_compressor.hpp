#pragma once

#include "compression/batch_compressor.hpp"
#include "compression/slab_compressor.hpp"
#include "engine/engine.hpp"
#include "format/format.hpp"

namespace aes_cluster {

// Does a GPU's work on a batch with libzstd, in frames of the GPU's size.
class PretendCompressor final : public BatchCompressor {
 public:
  // `check` stands for the comparison of the frames with their data, and may throw.
  PretendCompressor(const BatchSettings& settings, Engine& engine, std::function<void(Range slabs)> check)
      : settings_(settings), engine_(engine), check_(std::move(check)) {}

  void upload(std::uint64_t index, ConstBytes data) override {
    if (index >= settings_.slabs || data.size() != slab_bytes) throw std::length_error("not a batch");
    data_.resize(index * slab_bytes);
    data_ += text_of(data);
  }

  std::vector<Slab> compress(Range numbers, StreamId id) override {
    std::vector<Slab> slabs;
    stream_.clear();
    std::string frame(most_frame_size(settings_.frame_bytes), '\0');
    for (ConstBytes rest = bytes_of(data_); !rest.empty();) {
      Slab& slab = slabs.emplace_back(Slab{numbers.begin + slabs.size(), slab_bytes, settings_.frame_bytes});
      std::string frames;
      for (; slab.is_lost(); rest = rest.subspan(slab.frame_bytes)) {
        const std::uint64_t size = compressor_.compress(rest.first(slab.frame_bytes), writable_bytes(frame));
        slab.frame_sizes.push_back(narrow<std::uint32_t>(size));
        frames.append(frame, 0, size);
      }
      stream_ += slab.head(id) + frames + slab.padding();
    }
    check_(numbers);
    return slabs;
  }

  void seal(const Cipher& cipher, std::uint64_t first_chunk) override {
    const Task task{.cipher = cipher, .first_unit = first_chunk, .input_bytes = stream_.size()};
    sealed_.resize(task.output_bytes());
    engine_.submit(task, bytes_of(stream_), writable_bytes(sealed_))->collect();
    offset_ = cobblestone_header_bytes + sealed_chunk_offset(first_chunk);
  }

  void download(Bytes /*buffer*/, SealedSink& sink) override { sink.put(offset_, bytes_of(sealed_)); }

 private:
  BatchSettings settings_;
  Engine& engine_;
  std::function<void(Range)> check_;
  FrameCompressor compressor_{1};
  std::string data_;
  std::string stream_;
  std::string sealed_;
  std::uint64_t offset_ = 0;
};

}  // namespace aes_cluster
