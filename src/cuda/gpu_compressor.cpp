#include "cuda/gpu_compressor.hpp"

#include <fmt/core.h>

#include "compression/frames.hpp"
#include "core/openssl.hpp"
#include "engine/checked_engine.hpp"
#include "format/format.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t header_room =
    shortest_head_bytes(slab_bytes / smallest_frame_bytes) + 2 * skippable_header_bytes;

// Members are made in order, and the first of them need the GPU.
BatchSettings on_its_gpu(const BatchSettings& settings) {
  use_gpu(settings.device);
  return settings;
}

}  // namespace

GpuCompressor::GpuCompressor(const BatchSettings& settings, Engine& engine, Trace& trace)
    : settings_(on_its_gpu(settings)),
      engine_(engine),
      trace_(trace),
      most_frames_(settings.slabs * slab_bytes / settings.frame_bytes),
      stream_(make_stream()),
      copied_(make_event()),
      computed_(make_waking_event()),
      call_(most_frames_),
      differs_(most_frames_),
      pieces_(most_frames_ + 2 * settings.slabs),
      headers_(settings.slabs * header_room),
      data_(allocate_on_device(most_sealed_bytes(settings))),
      spare_(allocate_on_device(most_sealed_bytes(settings))),
      slabs_(allocate_on_device(most_sealed_bytes(settings))) {
  nvcompAlignmentRequirements_t alignments{};
  check_nvcomp(nvcomp().alignments_to_expand(nvcompBatchedZstdDecompressDefaultOpts, &alignments),
               "tell what it needs");
  if (alignments.input != 1) throw Error(ExitCode::failure, "this nvCOMP cannot check frames where they lie");
  make_room_for(settings.frame_bytes);
}

// The results are ignored because whatever made the owner give up is the failure to report.
GpuCompressor::~GpuCompressor() {
  static_cast<void>(cudaSetDevice(settings_.device));
  static_cast<void>(cudaStreamSynchronize(stream_.get()));
}

void GpuCompressor::make_room_for(std::uint64_t frame_bytes) {
  if (frame_bytes == frame_bytes_) return;
  const std::size_t batch_bytes = settings_.slabs * slab_bytes;
  const std::size_t frames = batch_bytes / frame_bytes;
  const char* const action = "tell what it needs";
  std::size_t to_compress = 0;
  std::size_t to_expand = 0;
  check_nvcomp(nvcomp().most_frame_size(frame_bytes, nvcompBatchedZstdCompressDefaultOpts, &frame_room_),
               action);
  check_nvcomp(nvcomp().scratch_to_compress(frames, frame_bytes, nvcompBatchedZstdCompressDefaultOpts,
                                            &to_compress, batch_bytes, stream_.get()),
               action);
  check_nvcomp(nvcomp().scratch_to_expand(frames, frame_bytes, nvcompBatchedZstdDecompressDefaultOpts,
                                          &to_expand, batch_bytes, stream_.get()),
               action);
  frame_room_ = widened({0, frame_room_}, 256).end;
  if (frames * frame_room_ > most_sealed_bytes(settings_))
    throw Error(ExitCode::failure, "this nvCOMP may make frames that are too large");
  if (const std::size_t bytes = std::max(to_compress, to_expand); bytes > scratch_bytes_) {
    scratch_.reset();
    scratch_ = allocate_on_device(bytes);
    scratch_bytes_ = bytes;
  }
  frame_bytes_ = frame_bytes;
}

void GpuCompressor::wait_for_copy() {
  record(copied_, stream_.get());
  sleep_until(copied_);
}

// These take tens of milliseconds, and polling for them would cost a lone core a twelfth of its time.
void GpuCompressor::wait_for_kernels() {
  record(computed_, stream_.get());
  wait_for(computed_);
}

void GpuCompressor::refuse(std::uint64_t data_offset) const {
  throw wrong_result_error(engine_.device(),
                           fmt::format("when it compressed the frame at byte {}", data_offset));
}

void GpuCompressor::upload(std::uint64_t index, ConstBytes data) {
  if (index >= settings_.slabs || data.size() != slab_bytes)
    throw std::length_error("a batch takes only so many full slabs");
  use_gpu(settings_.device);
  const Timed timed(trace_, Phase::h2d, no_fragment, data.size());
  copy_async(data_.get() + index * slab_bytes, data.data(), data.size(), stream_.get());
  // So each slab of the batch is as likely to give the sample, however many follow.
  if (random_number() % (index + 1) == 0) {
    const std::uint64_t offset = random_number() % (slab_bytes / smallest_frame_bytes) * smallest_frame_bytes;
    sample_offset_ = index * slab_bytes + offset;
    sample_ = text_of(data.subspan(offset, smallest_frame_bytes));
  }
  wait_for_copy();
}

std::vector<Slab> GpuCompressor::compress(Range numbers, StreamId id) {
  use_gpu(settings_.device);
  const Timed timed(trace_, Phase::compress, no_fragment, numbers.size() * slab_bytes);
  stream_bytes_ = 0;
  make_room_for(std::max(settings_.frame_bytes, smallest_frame_bytes_in(numbers.end - 1)));
  std::vector<Slab> slabs = make_frames(numbers);
  std::uint64_t bytes = 0;
  for (Slab& slab : slabs) slab.first_chunk = std::exchange(bytes, bytes + slab.size()) / chunk_bytes;
  lay_out(slabs, id);
  laid_out(slabs, {slabs_.get(), bytes}, stream_.get());
  check_on_gpu(slabs);
  check_sample(slabs);
  stream_bytes_ = bytes;
  return slabs;
}

std::vector<Slab> GpuCompressor::make_frames(Range numbers) {
  const std::size_t frames = numbers.size() * slab_bytes / frame_bytes_;
  for (std::size_t i = 0; i < frames; ++i) {
    call_.from[i] = data_.get() + i * frame_bytes_;
    call_.from_sizes[i] = frame_bytes_;
    call_.to[i] = spare_.get() + i * frame_room_;
    call_.to_sizes[i] = 0;
    call_.statuses[i] = nvcompSuccess;
  }
  check_nvcomp(nvcomp().compress(call_.from.data(), call_.from_sizes.data(), frame_bytes_, frames,
                                 scratch_.get(), scratch_bytes_, call_.to.data(), call_.to_sizes.data(),
                                 nvcompBatchedZstdCompressDefaultOpts, call_.statuses.data(), stream_.get()),
               "compress");
  wait_for_kernels();

  std::vector<Slab> slabs;
  for (std::size_t i = 0; i < frames; ++i) {
    if (i % (slab_bytes / frame_bytes_) == 0)
      slabs.push_back({numbers.begin + slabs.size(), slab_bytes, frame_bytes_});
    check_nvcomp(call_.statuses[i], "compress a frame");
    if (call_.to_sizes[i] == 0 || call_.to_sizes[i] > std::min(frame_room_, most_frame_size(frame_bytes_)))
      refuse(numbers.begin * slab_bytes + i * frame_bytes_);
    slabs.back().frame_sizes.push_back(narrow<std::uint32_t>(call_.to_sizes[i]));
  }
  return slabs;
}

// It leaves the frames' new places in `call_`, as the input of their check.
void GpuCompressor::lay_out(const std::vector<Slab>& slabs, StreamId id) {
  std::size_t pieces = 0;
  std::size_t frame = 0;
  std::uint8_t* to = slabs_.get();
  std::uint8_t* header = headers_.data();
  const auto add = [&](const std::uint8_t* from, std::size_t bytes, std::size_t zeros) {
    pieces_[pieces++] = {from, to, narrow<std::uint32_t>(bytes), narrow<std::uint32_t>(zeros)};
    to += bytes + zeros;
  };
  const auto add_skippable = [&](std::string_view start, std::size_t size) {
    add(header, start.size(), size - start.size());
    header = std::ranges::copy(bytes_of(start), header).out;
  };
  for (const Slab& slab : slabs) {
    add_skippable(slab.head(id), slab.head_bytes());
    for (const std::uint32_t size : slab.frame_sizes) {
      call_.from[frame] = to;
      call_.from_sizes[frame] = size;
      add(spare_.get() + frame++ * frame_room_, size, 0);
    }
    const std::string padding = slab.padding();
    add_skippable(std::string_view(padding).substr(0, skippable_header_bytes), padding.size());
  }
  check_cuda(kernels::copy_pieces(pieces_.data(), pieces, stream_.get()), "lay out the frames");
}

void GpuCompressor::check_on_gpu(const std::vector<Slab>& slabs) {
  const std::size_t frames = slabs.size() * slab_bytes / frame_bytes_;
  for (std::size_t i = 0; i < frames; ++i) {
    call_.to[i] = spare_.get() + i * frame_bytes_;
    call_.rooms[i] = frame_bytes_;
    call_.to_sizes[i] = 0;
    call_.statuses[i] = nvcompSuccess;
    differs_[i] = 1;
  }
  check_nvcomp(nvcomp().expand(call_.from.data(), call_.from_sizes.data(), call_.rooms.data(),
                               call_.to_sizes.data(), frames, scratch_.get(), scratch_bytes_, call_.to.data(),
                               nvcompBatchedZstdDecompressDefaultOpts, call_.statuses.data(), stream_.get()),
               "expand");
  check_cuda(kernels::compare_frames(data_.get(), spare_.get(), frame_bytes_, frames, differs_.data(),
                                     stream_.get()),
             "compare the frames");
  wait_for_kernels();
  for (std::size_t i = 0; i < frames; ++i) {
    if (call_.statuses[i] != nvcompSuccess || call_.to_sizes[i] != frame_bytes_ || differs_[i] != 0)
      refuse(slabs.front().data().begin + i * frame_bytes_);
  }
}

// nvCOMP might agree with itself on a frame that libzstd reads otherwise, or the upload might have gone
// wrong.
void GpuCompressor::check_sample(const std::vector<Slab>& slabs) {
  const Slab& slab = slabs.at(sample_offset_ / slab_bytes);
  const std::uint64_t frame = sample_offset_ % slab_bytes / frame_bytes_;
  const Range place = slab.stream_bytes_of({frame, frame + 1});
  std::vector<std::uint8_t> compressed(place.size());
  copy_async(compressed.data(), slabs_.get() + place.begin, place.size(), stream_.get());
  wait_for_copy();
  std::string data(frame_bytes_, '\0');
  if (!expand_frame(compressed, writable_bytes(data)) ||
      data.compare(sample_offset_ % frame_bytes_, sample_.size(), sample_) != 0)
    refuse(slab.data_of({frame, frame + 1}).begin);
}

void GpuCompressor::seal(const Cipher& cipher, std::uint64_t first_chunk) {
  if (stream_bytes_ == 0) throw std::logic_error("only a batch that has passed its check may be sealed");
  const Task task{.cipher = cipher,
                  .first_unit = first_chunk,
                  .input_bytes = std::exchange(stream_bytes_, 0),
                  .fragment = no_fragment};
  const Timed timed(trace_, Phase::cipher, no_fragment, task.input_bytes);
  const Residence here{Residence::Kind::device, settings_.device};
  engine_
      .submit({task, {{slabs_.get(), task.input_bytes}, here}, {{data_.get(), task.output_bytes()}, here}})
      ->collect();
  trace_.count_gpu_bytes(task.input_bytes);
  sealed_.begin = cobblestone_header_bytes + sealed_chunk_offset(first_chunk);
  sealed_.end = sealed_.begin + task.output_bytes();
}

void GpuCompressor::download(Bytes buffer, SealedSink& sink) {
  use_gpu(settings_.device);
  const std::uint64_t step = (buffer.size() - page_bytes()) / sealed_chunk_bytes * sealed_chunk_bytes;
  for (std::uint64_t at = sealed_.begin; at < sealed_.end; at += step) {
    const Bytes piece = buffer.subspan(sink.buffer_offset(at), std::min(step, sealed_.end - at));
    {
      const Timed timed(trace_, Phase::d2h, no_fragment, piece.size());
      copy_async(piece.data(), data_.get() + (at - sealed_.begin), piece.size(), stream_.get());
      wait_for_copy();
    }
    sink.put(at, piece);
  }
}

std::unique_ptr<BatchCompressor> make_gpu_compressor(const BatchSettings& settings, Engine& engine,
                                                     Trace& trace) {
  return std::make_unique<GpuCompressor>(settings, engine, trace);
}

}  // namespace aes_cluster
