#include "api/dispatcher.hpp"

#include "cuda/caller.hpp"
#include "cuda/gpu.hpp"
#include "engine/checked_engine.hpp"

namespace aes_cluster {
namespace {

// The GPU that holds the input, else the one that holds the output, else the caller's. There is none if both
// buffers are pageable, and then the driver is not loaded.
std::optional<int> gpu_of(const Submission& submission) {
  const Residence input = submission.input.residence, output = submission.output.residence;
  const bool output_decides = input.kind == Residence::Kind::host || (input.kind != Residence::Kind::device &&
                                                                      output.kind == Residence::Kind::device);
  const Residence decisive = output_decides ? output : input;
  if (decisive.kind == Residence::Kind::host) return std::nullopt;
  return gpu_for(decisive, submission.stream.value_or(CallerStream()));
}

}  // namespace

Submission CallBuffers::submission_for(const Task& task) const {
  return {task, located(ConstBytes(input, task.input_bytes)), located(Bytes(output, task.output_bytes())),
          stream};
}

// Only the known-answer tests use Engine::allocate here, and they are too small to gain from pinned memory.
std::unique_ptr<Engine> make_library_engine(int gpu, bool second_pass) {
  const GpuSettings settings{.device = gpu,
                             .streams = 1,
                             .max_task_bytes = sealed_size(16 * mib),
                             .max_resident_bytes = sealed_size(4 * gib),
                             .host_memory = HostMemory::pageable,
                             .second_pass = second_pass,
                             .restores_context = true};
  return checked_against_openssl(make_gpu_engine(settings, nullptr));
}

// An engine that throws is not put back, so the one that replaces it takes the known-answer tests again.
template <class Action>
void Dispatcher::with_engine(const Submission& submission, const Action& action) {
  const std::optional<int> gpu = gpu_of(submission);
  if (!gpu) {
    if (submission.stream && submission.stream->handle != nullptr) wait_for_caller(*submission.stream);
    return action(*cpu_);
  }
  const std::pair<int, bool> kind{*gpu, second_pass_};
  std::unique_lock lock(mutex_);
  auto idle = idle_.extract(kind);
  lock.unlock();
  std::unique_ptr<Engine> engine =
      idle ? std::move(idle.mapped()) : make_library_engine(kind.first, kind.second);
  action(*engine);
  lock.lock();
  idle_.emplace(kind, std::move(engine));
}

RangeSet Dispatcher::run(const Task& task, const CallBuffers& buffers) {
  RangeSet damaged;
  if (task.units() == 0) return damaged;
  const Submission whole = buffers.submission_for(task);
  with_engine(whole, [&](Engine& engine) { damaged = run_in_fragments(engine, whole); });
  return damaged;
}

// A task must start on a block of the keystream. So the bytes before the first boundary, the head, are copied
// to their place in a block on the host, and the CPU encrypts that block.
void Dispatcher::run_ctr(const Cipher& cipher, std::uint64_t offset, std::uint64_t size,
                         const CallBuffers& buffers) {
  const std::uint64_t skipped = offset % block_bytes;
  const std::uint64_t head_bytes = skipped == 0 ? 0 : std::min(size, block_bytes - skipped);
  if (head_bytes != 0) {
    const Submission head = buffers.submission_for({.cipher = cipher, .input_bytes = head_bytes});
    with_engine(head, [&](Engine& engine) {
      Secret<block_bytes> block(block_bytes);
      const Bytes in_block = block.bytes().subspan(skipped, head_bytes);
      engine.copy(head.input, {in_block}, head.stream);
      run_on_cpu(Task{cipher, offset / block_bytes, block_bytes}, block.bytes(), block.bytes());
      engine.copy({in_block}, head.output, head.stream);
    });
  }
  run({cipher, divide_up(offset, block_bytes), size - head_bytes, true},
      {buffers.input + head_bytes, buffers.output + head_bytes, buffers.stream});
}

}  // namespace aes_cluster
