#pragma once

// How a design moves data. A block of threads takes a tile at a time: one Value for each thread.

#include "cuda/designs/context.hpp"

namespace aes_cluster::designs {

enum class Access : u8 {
  bytes,    // a thread reads and writes its bytes one by one
  vectors,  // in one piece, so that a warp's access is contiguous
  padded,   // the same; only the last tile tests its bounds, and its threads past the end work on zeros
  staged,   // the block moves the tile to shared memory and back, in contiguous words
};

struct Job {
  const u8* input;  // both at multiples of 16
  u8* output;
  u64 bytes;
  bool counting;  // counter mode, and not ECB
  u64 counter_high;
  u64 counter_low;
};

inline Job job_of(const Task& task, const u8* input, u8* output) {
  Job job{input, output, task.input_bytes, task.cipher.mode == Mode::ctr, 0, 0};
  if (!job.counting) return job;
  const Block counter = iv_of_unit(task.cipher, task.first_unit);
  for (std::size_t i = 0; i < 8; ++i) {
    job.counter_high = job.counter_high << 8 | counter[i];
    job.counter_low = job.counter_low << 8 | counter[8 + i];
  }
  return job;
}

// Bytes past the end read as zero, and are not written.
template <class Value>
AES_CLUSTER_INLINE Value load_bytes(const Job& job, u64 at) {
  Value value{};
  AES_CLUSTER_UNROLLED
  for (u32 i = 0; i < sizeof(Value); ++i) {
    if (at + i < job.bytes) value[i / 4] |= u32{job.input[at + i]} << 8 * (i % 4);
  }
  return value;
}

template <class Value>
AES_CLUSTER_INLINE void store_bytes(const Job& job, u64 at, const Value& value) {
  AES_CLUSTER_UNROLLED
  for (u32 i = 0; i < sizeof(Value); ++i) {
    if (at + i < job.bytes) job.output[at + i] = static_cast<u8>(byte_of(value[i / 4], i % 4));
  }
}

// On the GPU this is a single instruction, because the type tells the compiler the alignment.
template <class Value>
AES_CLUSTER_INLINE void copy_value(void* to, const void* from) {
#ifdef __CUDA_ARCH__
  *static_cast<Value*>(to) = *static_cast<const Value*>(from);
#else
  std::memcpy(to, from, sizeof(Value));
#endif
}

template <class Value>
AES_CLUSTER_INLINE Value load(const Job& job, u64 at, bool whole) {
  if (!whole) return load_bytes<Value>(job, at);
  Value value;
  copy_value<Value>(&value, job.input + at);
  return value;
}

template <class Value>
AES_CLUSTER_INLINE void store(const Job& job, u64 at, bool whole, const Value& value) {
  whole ? copy_value<Value>(job.output + at, &value) : store_bytes(job, at, value);
}

// Word `column` of the counter block for the byte `at`.
AES_CLUSTER_INLINE u32 counter_word(const Job& job, u64 at, u32 column) {
  const u64 low = job.counter_low + at / block_bytes;
  const u64 half = column < 2 ? job.counter_high + (low < job.counter_low ? 1 : 0) : low;
  return kernels::swap_bytes(static_cast<u32>(column % 2 == 0 ? half >> 32 : half));
}

template <class Core, class Value>
AES_CLUSTER_INLINE Value apply_mode(const ThreadContext& context, const Job& job, u64 at, const Value& data) {
  constexpr u32 words = sizeof(Value) / 4;
  const bool counting = Core::block_size == block_bytes && job.counting;
  Value value = data;
  AES_CLUSTER_UNROLLED
  for (u32 i = 0; i < words; ++i) {
    if (counting) value[i] = counter_word(job, at, words == 4 ? i : context.thread % 4);
  }
  value = Core::transform(context, value);
  AES_CLUSTER_UNROLLED
  for (u32 i = 0; i < words; ++i) {
    if (counting) value[i] ^= data[i];
  }
  return value;
}

// A cipher with a way to move its data: the whole of a kernel. A cipher with barriers needs every thread to
// take part, so it must be padded or staged.
template <class Cipher, Access How>
struct Tiled {
  using Core = Cipher;
  using Value = typename Core::Value;

  static constexpr u32 global_accesses = 2 * Core::block_size /
                                         (How == Access::bytes    ? 1
                                          : How == Access::staged ? 4
                                                                  : u32{sizeof(Value)});

  static constexpr u32 staging_offset(u32 threads) {
    return Core::fixed_bytes + Core::thread_bytes * threads;
  }
  static constexpr u32 tile_bytes(u32 threads) { return u32{sizeof(Value)} * threads; }
  static constexpr u32 shared_bytes(u32 threads) {
    return staging_offset(threads) + (How == Access::staged ? tile_bytes(threads) : 0);
  }

  AES_CLUSTER_INLINE static void run(const ThreadContext& context, const Job& job, u32 block, u32 blocks) {
    Core::fill(context);
    if constexpr (Core::fixed_bytes != 0) context.synchronize();
    const u64 size = tile_bytes(context.threads);
    AES_CLUSTER_ROLLED
    for (u64 tile = block * size; tile < job.bytes; tile += blocks * size) {
      if constexpr (How == Access::staged) {
        staged_tile(context, job, tile);
      } else {
        direct_tile(context, job, tile);
      }
    }
    wipe(context);
  }

 private:
  AES_CLUSTER_INLINE static void direct_tile(const ThreadContext& context, const Job& job, u64 tile) {
    const u64 at = tile + sizeof(Value) * context.thread;
    if (How != Access::padded && at >= job.bytes) return;
    const u64 end = How == Access::padded ? tile + tile_bytes(context.threads) : at + sizeof(Value);
    const bool whole = How != Access::bytes && end <= job.bytes;
    store(job, at, whole, apply_mode<Core>(context, job, at, load<Value>(job, at, whole)));
  }

  // A thread stores the same words that it loads for the next tile, so the tiles need no barrier between
  // them.
  AES_CLUSTER_INLINE static void staged_tile(const ThreadContext& context, const Job& job, u64 tile) {
    const u32 words = tile_bytes(context.threads) / 4;
    const bool whole = tile + 4 * words <= job.bytes;
    u32* const staging = context.shared_words(staging_offset(context.threads));
    for (u32 i = context.thread; i < words; i += context.threads) {
      staging[i] = load<Vector<1>>(job, tile + 4 * i, whole)[0];
    }
    context.synchronize();
    u32* const own = staging + sizeof(Value) / 4 * context.thread;
    Value value;
    copy_value<Value>(&value, own);
    value = apply_mode<Core>(context, job, tile + sizeof(Value) * context.thread, value);
    copy_value<Value>(own, &value);
    context.synchronize();
    for (u32 i = context.thread; i < words; i += context.threads) {
      store(job, tile + 4 * i, whole, Vector<1>{staging[i]});
    }
  }

  // The secrets are wiped, because shared memory keeps its contents when a block ends.
  AES_CLUSTER_INLINE static void wipe(const ThreadContext& context) {
    if constexpr (shared_bytes(1) != Core::public_bytes) {
      context.synchronize();
      context.fill(Core::public_bytes, (shared_bytes(context.threads) - Core::public_bytes) / 4,
                   [](u32 /*word*/) { return 0U; });
    }
  }
};

}  // namespace aes_cluster::designs
