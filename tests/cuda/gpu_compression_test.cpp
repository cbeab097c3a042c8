// What a GPU compresses and seals is opened by OpenSSL, and expanded by libzstd.

#include "compression/stream.hpp"
#include "cuda/gpu_compressor.hpp"
#include "engine/checked_engine.hpp"
#include "format/format.hpp"
#include "gpu_support.hpp"

namespace aes_cluster {
namespace {

struct Collector final : SealedSink {
  [[nodiscard]] std::size_t buffer_offset(std::uint64_t offset) override { return offset % page_bytes(); }
  void put(std::uint64_t offset, ConstBytes bytes) override {
    if (sealed.empty()) start = offset;
    EXPECT_EQ(offset, start + sealed.size());
    sealed.insert(sealed.end(), bytes.begin(), bytes.end());
  }
  std::uint64_t start = 0;
  Data sealed;
};

// Flips one bit of a frame in the GPU's memory, as a faulty GPU might.
class Spoiler final : public GpuCompressor {
 public:
  using GpuCompressor::GpuCompressor;
  std::uint64_t slab = 0;
  std::uint64_t frame = 0;

 private:
  void laid_out(const std::vector<Slab>& slabs, Bytes on_gpu, cudaStream_t stream) override {
    const Range place = slabs.at(slab).stream_bytes_of({frame, frame + 1});
    std::uint8_t* const target = on_gpu.data() + place.begin + 1000;
    std::uint8_t byte = 0;
    copy_async(&byte, target, 1, stream);
    wait_for(stream);
    byte ^= 4;
    copy_async(target, &byte, 1, stream);
    wait_for(stream);
  }
};

class GpuCompression : public GpuTest {
 protected:
  void start(const BatchSettings& settings) {
    settings_ = settings;
    engine_ = checked_against_openssl(make_gpu_engine(
        {.max_task_bytes = known_answer_bytes, .max_resident_bytes = most_sealed_bytes(settings)}, nullptr));
  }

  // Stretches of zeros, of noise, of few letters, and of what came before.
  Data mixed_slab() {
    Data data;
    while (data.size() < slab_bytes) {
      Data piece = samples_.data(1 + samples_.below(400 * kib));
      const std::uint64_t kind = samples_.below(4);
      for (std::size_t i = 0; i < piece.size() && kind != 0; ++i)
        piece[i] = kind == 1 ? 0 : kind == 2 || i < 777 ? piece[i] & 7 : piece[i - 777];
      data.insert(data.end(), piece.begin(), piece.end());
    }
    data.resize(slab_bytes);
    return data;
  }

  // Returns the slabs.
  std::vector<Slab> check_batch(BatchCompressor& gpu, const std::vector<Data>& batch,
                                std::uint64_t first_number) {
    const std::uint64_t first_chunk = first_number * 300;
    const Cipher cipher = samples_.task(Mode::seal, 32, 0).cipher;
    for (std::size_t i = 0; i < batch.size(); ++i) gpu.upload(i, batch[i]);
    std::vector<Slab> slabs = gpu.compress({first_number, first_number + batch.size()}, 77);
    gpu.seal(cipher, first_chunk);
    Collector output;
    gpu.download(engine_->allocate(mib).bytes(), output);
    EXPECT_EQ(output.start, cobblestone_header_bytes + sealed_chunk_offset(first_chunk));

    const Data plaintext = openssl_output({.cipher = {Mode::open, cipher.key, cipher.iv},
                                           .first_unit = first_chunk,
                                           .input_bytes = output.sealed.size()},
                                          output.sealed);
    const Stream stream{plaintext.size(), false, [&](Range chunks, Bytes bytes, Trace* /*trace*/) {
                          std::copy_n(&plaintext.at(chunks.begin * chunk_bytes), bytes.size(), bytes.begin());
                          return RangeSet();
                        }};
    EXPECT_EQ(slabs.size(), batch.size());
    for (std::size_t i = 0; i < slabs.size(); ++i) {
      Data data(slab_bytes);
      EXPECT_TRUE(slabs[i].is_valid());
      EXPECT_TRUE(expand_frames(stream, slabs[i], {0, slabs[i].frames()}, data, nullptr).empty());
      EXPECT_TRUE(data == batch.at(i)) << "slab " << i;
    }
    return slabs;
  }

  BatchSettings settings_;
  Trace trace_;
  std::unique_ptr<Engine> engine_;
};

TEST_F(GpuCompression, MakesWhatLibzstdAndOpensslRead) {
  for (const std::uint64_t frame_bytes : {64 * kib, 256 * kib}) {
    start({.slabs = 3, .frame_bytes = frame_bytes});
    GpuCompressor gpu(settings_, *engine_, trace_);
    const std::vector<Slab> slabs =
        check_batch(gpu, {mixed_slab(), Data(slab_bytes), samples_.data(slab_bytes)}, 0);
    EXPECT_LT(slabs.at(0).size(), slab_bytes * 3 / 4);
    EXPECT_EQ(slabs.at(1).chunks(), 1U);
    EXPECT_EQ(slabs.at(2).chunks(), slab_units + 1);
    check_batch(gpu, {mixed_slab()}, 3);
  }
}

TEST_F(GpuCompression, TakesLargerFramesFarIntoAMessage) {
  start({.slabs = 2, .frame_bytes = 256 * kib});
  GpuCompressor gpu(settings_, *engine_, trace_);
  constexpr std::uint64_t slabs_in_a_tib = kib * gib / slab_bytes;
  EXPECT_EQ(check_batch(gpu, {mixed_slab(), mixed_slab()}, 2 * slabs_in_a_tib - 1).at(1).frame_bytes,
            512 * kib);
  EXPECT_EQ(check_batch(gpu, {mixed_slab(), mixed_slab()}, most_slabs - 2).at(1).frame_bytes, 4 * mib);
}

// Noise is stored as it is, so the spoilt frame is still a valid one, and only the comparison can find it.
TEST_F(GpuCompression, CatchesAWrongFrameBeforeItIsSealed) {
  start({.slabs = 2, .frame_bytes = 256 * kib});
  Spoiler gpu(settings_, *engine_, trace_);
  for (const auto& [slab, frame] :
       {std::pair<std::uint64_t, std::uint64_t>{0, 0}, {0, 31}, {1, 17}, {1, 31}}) {
    gpu.slab = slab;
    gpu.frame = frame;
    for (const std::uint64_t index : {0U, 1U}) gpu.upload(index, samples_.data(slab_bytes));
    const std::string place = "at byte " + std::to_string((10 + slab) * slab_bytes + frame * 256 * kib);
    EXPECT_TRUE(fails_with(ExitCode::failure, place, [&] { gpu.compress({10, 12}, 1); }));
    EXPECT_THROW(gpu.seal(samples_.task(Mode::seal, 32, 0).cipher, 0), std::logic_error);
  }
}

TEST_F(GpuCompression, RefusesABatchThatTheMemoryCannotHold) {
  start({.slabs = 1});
  const std::uint64_t too_many = found_gpus().gpus.front().memory_bytes / slab_bytes + 1;
  EXPECT_TRUE(
      fails_with(ExitCode::failure, "memory", [&] { GpuCompressor({.slabs = too_many}, *engine_, trace_); }));
  GpuCompressor gpu(settings_, *engine_, trace_);
  check_batch(gpu, {mixed_slab()}, 0);
}

}  // namespace
}  // namespace aes_cluster
