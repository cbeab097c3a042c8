#include "api/dispatcher.hpp"

#include "engine/cpu_engine.hpp"

namespace aes_cluster {

// A worker that throws is not put back, so its successor takes the known-answer tests again.
template <class Action>
void Dispatcher::with_worker(const Buffers& buffers, const Action& action) {
  const std::optional<int> gpu = gpu_for(buffers.input, buffers.output);
  if (!gpu) {
    if (buffers.stream.handle != nullptr) wait_for_caller(buffers.stream);
    return action(static_cast<CheckedWorker*>(nullptr));
  }
  std::unique_lock lock(mutex_);
  auto idle = idle_.extract(*gpu);
  lock.unlock();
  CheckedWorker worker = idle ? std::move(idle.mapped()) : CheckedWorker(make_stream_worker(*gpu));
  action(&worker);
  lock.lock();
  idle_.emplace(*gpu, std::move(worker));
}

RangeSet Dispatcher::run(const Task& task, const Buffers& buffers) {
  RangeSet damaged;
  if (task.units() == 0) return damaged;
  with_worker(buffers, [&](CheckedWorker* worker) {
    damaged = worker != nullptr ? worker->run(task, buffers.input, buffers.output, buffers.stream)
                                : run_on_cpu(task, {buffers.input, task.input_bytes},
                                             {buffers.output, task.output_bytes()});
  });
  return damaged;
}

// A task starts on a block, so the host does the bytes before the first.
void Dispatcher::run_ctr(const Cipher& cipher, std::uint64_t offset, std::uint64_t size,
                         const Buffers& buffers) {
  const std::uint64_t skipped = offset % block_bytes;
  const std::uint64_t head = skipped == 0 ? 0 : std::min(size, block_bytes - skipped);
  if (head != 0) {
    with_worker(buffers, [&](CheckedWorker* worker) {
      const auto copy = [&](void* to, const void* from) {
        if (worker != nullptr) return worker->copy(to, from, head, buffers.stream);
        std::memcpy(to, from, head);
      };
      Secret<block_bytes> block(block_bytes);
      copy(&block.bytes()[skipped], buffers.input);
      run_on_cpu({cipher, offset / block_bytes, block_bytes}, block.bytes(), block.bytes());
      copy(buffers.output, &block.bytes()[skipped]);
    });
  }
  run({cipher, divide_up(offset, block_bytes), size - head, true},
      {buffers.input + head, buffers.output + head, buffers.stream});
}

}  // namespace aes_cluster
