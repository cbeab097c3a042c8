#include "cuda/measure.hpp"

#include <functional>
#include <random>

#include "cuda/designs/partition.hpp"
#include "cuda/device_keys.hpp"
#include "cuda/kernel.hpp"

namespace aes_cluster {
namespace {

using Work = std::function<void()>;

// An idle GPU lowers its clocks, and takes some milliseconds to raise them. In a sweep they are still high
// from the last measurement.
void warm_up(cudaStream_t stream, const Work& work) {
  constexpr std::uint64_t warm_up_ns = 20'000'000;
  thread_local std::uint64_t last_busy_ns = 0;
  const std::uint64_t needed_ns = now_ns() - last_busy_ns < warm_up_ns ? 0 : warm_up_ns;
  work();
  wait_for(stream);
  for (const std::uint64_t start = now_ns(); now_ns() - start < needed_ns; wait_for(stream)) work();
  last_busy_ns = now_ns();
}

// The repeats are queued back to back, so that the GPU does not wait for the host between them.
RepeatSeconds time_repeats(cudaStream_t stream, unsigned repeats, const Work& work) {
  std::vector<CudaEvent> events(std::size_t{repeats} + 1);
  for (CudaEvent& event : events) event = make_event();
  record(events[0], stream);
  for (unsigned i = 0; i < repeats; ++i) {
    work();
    record(events[i + 1], stream);
  }
  wait_for(stream);
  RepeatSeconds seconds;
  for (unsigned i = 0; i < repeats; ++i) seconds.push_back(seconds_between(events[i], events[i + 1]));
  return seconds;
}

void make_follow(cudaStream_t follower, cudaStream_t leader, const CudaEvent& event) {
  record(event, leader);
  hold_until(event, follower);
}

void fill_with_noise(Bytes bytes) {
  std::mt19937_64 random(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, std::min(sizeof word, bytes.size() - at));
  }
}

}  // namespace

bool kernel_serves(int device, const std::string& kernel, Mode mode) {
  const GpuInfo gpu = describe_gpu(device);
  if (kernel != automatic_kernel) return find_kernel(kernel).serves(gpu, mode);
  return automatic_choice(gpu, {mode, 0}) != nullptr;
}

KernelTiming time_kernel(int device, const std::string& kernel, const Task& task, ConstBytes input,
                         Bytes output, unsigned repeats, LaunchShape shape) {
  if (input.size() < task.input_bytes || output.size() < task.output_bytes()) {
    throw std::length_error("a task is larger than its buffers");
  }
  use_gpu(device);
  const designs::Partition partition(device, shape.multiprocessors);
  const GpuInfo& gpu = partition.gpu();
  const Kernel& chosen = choose_kernel(kernel, gpu, {task.cipher.mode, task.input_bytes});
  cudaStream_t stream = partition.stream();
  const DeviceBuffer from = allocate_on_device(task.input_bytes);
  const DeviceBuffer to = allocate_on_device(task.output_bytes());
  const HostBuffer damaged = allocate_mapped(task.cipher.mode == Mode::open ? task.units() : 0);
  std::ranges::fill(damaged.bytes(), 0);
  DeviceKeys keys(stream);
  DeviceWork work{from.get(), to.get(), nullptr, damaged.bytes().data(), stream, {}, shape.block_threads};
  keys.supply(chosen, task.cipher, work);
  const Work run = [&] { launch(chosen, gpu, task, work); };

  copy_async(from.get(), input.data(), task.input_bytes, stream);
  warm_up(stream, run);
  check_cuda(cudaMemsetAsync(to.get(), 0xa5, task.output_bytes(), stream), "poison the output");
  RepeatSeconds seconds = time_repeats(stream, repeats, run);
  copy_async(output.data(), to.get(), task.output_bytes(), stream);
  wait_for(stream);
  return {std::string(chosen.name), std::move(seconds), damaged_chunks(damaged.bytes(), task.first_unit),
          narrow<unsigned>(gpu.multiprocessors)};
}

GpuCeilings measure_ceilings(int device, std::size_t bytes, unsigned repeats) {
  use_gpu(device);
  const CudaStream stream = make_stream();
  const CudaStream beside = make_stream();
  const CudaEvent meeting = make_event();
  const HostBuffer source = allocate_pinned(bytes);
  const HostBuffer sink = allocate_pinned(bytes);
  const DeviceBuffer first = allocate_on_device(bytes);
  const DeviceBuffer second = allocate_on_device(bytes);
  fill_with_noise(source.bytes());

  const auto time = [&](const Work& work) {
    warm_up(stream.get(), work);
    return time_repeats(stream.get(), repeats, work);
  };
  const auto upload = [&] { copy_async(first.get(), source.bytes().data(), bytes, stream.get()); };
  const auto download = [&](cudaStream_t on) { copy_async(sink.bytes().data(), second.get(), bytes, on); };
  GpuCeilings ceilings;
  ceilings.host_to_device = time(upload);
  ceilings.device_copy = time([&] { copy_async(second.get(), first.get(), bytes, stream.get()); });
  ceilings.device_to_host = time([&] { download(stream.get()); });
  ceilings.both_ways = time([&] {
    make_follow(beside.get(), stream.get(), meeting);
    upload();
    download(beside.get());
    make_follow(stream.get(), beside.get(), meeting);
  });
  return ceilings;
}

}  // namespace aes_cluster
