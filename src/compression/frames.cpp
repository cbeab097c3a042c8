#include "compression/frames.hpp"

#include <fmt/core.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <bit>

#include "compression/slab.hpp"
#include "core/error.hpp"

namespace aes_cluster {
namespace {

std::size_t check_zstd(std::size_t result) {
  if (ZSTD_isError(result) == 0) return result;
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  throw Error(ExitCode::failure, fmt::format("libzstd cannot compress: {}", ZSTD_getErrorName(result)));
}

}  // namespace

FrameCompressor::FrameCompressor(unsigned level) : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
  check_zstd(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, narrow<int>(level)));
  // Frames are expanded whole, so a window as large as a frame costs their readers nothing.
  check_zstd(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, std::countr_zero(largest_frame_bytes)));
}

std::uint64_t FrameCompressor::compress(ConstBytes data, Bytes frame) {
  return check_zstd(
      ZSTD_compress2(context_.get(), frame.data(), most_frame_size(data.size()), data.data(), data.size()));
}

bool FrameCompressor::seems_to_shrink(ConstBytes data) {
  constexpr std::size_t sample_bytes = 4 * kib;
  constexpr std::size_t step_bytes = 256 * kib;
  std::array<std::uint8_t, sample_bytes> copy;
  std::array<std::uint8_t, most_frame_size(sample_bytes)> frame;
  for (std::size_t at = 0; at < data.size(); at += step_bytes) {
    const Bytes sample = Bytes(copy).first(std::min(sample_bytes, data.size() - at));
    std::ranges::copy(data.subspan(at, sample.size()), sample.begin());
    // This call leaves the context's parameters as they are.
    const std::size_t size = check_zstd(
        ZSTD_compressCCtx(context_.get(), frame.data(), frame.size(), sample.data(), sample.size(), 1));
    if (has_shrunk(sample.size(), size)) return true;
  }
  return false;
}

// Its tables grow with the level, until the size of a frame limits them.
std::uint64_t FrameCompressor::memory_bytes(unsigned level) {
  return (level <= 3 ? 2 : level <= 8 ? 6 : level <= 11 ? 22 : 68) * mib;
}

// RFC 8878, section 3.1.1: a single segment with a size of four bytes, and then raw blocks.
void store_frame(ConstBytes data, const std::function<void(ConstBytes)>& put) {
  constexpr std::uint8_t descriptor = 0b1010'0000;
  std::string header;
  append_little_endian(header, ZSTD_MAGICNUMBER, 4);
  append_little_endian(header, descriptor, 1);
  append_little_endian(header, data.size(), 4);
  do {
    const ConstBytes block = data.first(std::min<std::size_t>(data.size(), ZSTD_BLOCKSIZE_MAX));
    data = data.subspan(block.size());
    append_little_endian(header, block.size() << 3 | (data.empty() ? 1 : 0), 3);
    put(bytes_of(header));
    put(block);
    header.clear();
  } while (!data.empty());
}

std::uint64_t stored_frame_size(std::uint64_t data_bytes) {
  return 9 + 3 * std::max<std::uint64_t>(divide_up(data_bytes, ZSTD_BLOCKSIZE_MAX), 1) + data_bytes;
}

bool expand_frame(ConstBytes frame, Bytes data) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  // libzstd would also take several frames, and those of its early formats.
  return frame.size() >= 4 && read_little_endian(frame.first(4)) == ZSTD_MAGICNUMBER &&
         ZSTD_findFrameCompressedSize(frame.data(), frame.size()) == frame.size() &&
         ZSTD_decompressDCtx(context.get(), data.data(), data.size(), frame.data(), frame.size()) ==
             data.size();
}

std::string zstd_version() { return ZSTD_versionString(); }

}  // namespace aes_cluster
