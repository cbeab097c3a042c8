// Each kernel on GPU memory, without the engine.

#include "conformance.hpp"
#include "cuda/device_keys.hpp"
#include "cuda/kernel.hpp"
#include "gpu_support.hpp"

namespace aes_cluster {
namespace {

class Launchpad {
 public:
  explicit Launchpad(GpuInfo gpu = found_gpus().gpus[0]) : gpu_(std::move(gpu)) {}

  DeviceBuffer upload(ConstBytes bytes) {
    DeviceBuffer buffer = allocate_on_device(bytes.size());
    copy_async(buffer.get(), bytes.data(), bytes.size(), stream_.get());
    return buffer;
  }

  Data download(const std::uint8_t* from, std::size_t size) {
    Data bytes(size);
    copy_async(bytes.data(), from, size, stream_.get());
    wait_for(stream_.get());
    return bytes;
  }

  RangeSet run(const Kernel& kernel, const Task& task, const std::uint8_t* input, std::uint8_t* output) {
    const Data none(task.cipher.mode == Mode::open ? task.units() : 0);
    const DeviceBuffer marks = upload(none);
    const DeviceBuffer dispute = upload(Data(sizeof(kernels::Dispute)));
    const DeviceBuffer shares =
        allocate_on_device(sizeof(kernels::DoneShare) *
                           kernels::most_shares(most_chunks_in(task.output_bytes() + task.input_bytes),
                                                narrow<std::uint64_t>(gpu_.multiprocessors)));
    DeviceWork work{input, output, keys_.load(task.cipher.key), marks.get(), stream_.get()};
    if (input != output)
      work.second_pass = {reinterpret_cast<kernels::DoneShare*>(shares.get()),
                          reinterpret_cast<kernels::Dispute*>(dispute.get())};
    launch(kernel, gpu_, task, work);
    EXPECT_EQ(download(dispute.get(), sizeof(kernels::Dispute)), Data(sizeof(kernels::Dispute)))
        << "the second pass disagreed";
    return damaged_chunks(download(marks.get(), none.size()), task.first_unit);
  }

  // Also checks that the input, and the bytes on either side of the output, are left alone.
  RangeSet run_guarded(const Kernel& kernel, const Task& task, ConstBytes input, Bytes output) {
    constexpr std::size_t guard_bytes = 4 * kib + block_bytes;
    const Data poison(output.size() + 2 * guard_bytes, 0x5a);
    const DeviceBuffer from = upload(input), to = upload(poison);
    RangeSet damaged = run(kernel, task, from.get(), to.get() + guard_bytes);
    Data result = download(to.get(), poison.size());
    const Bytes written = Bytes(result).subspan(guard_bytes, output.size());
    std::ranges::copy(written, output.begin());
    std::ranges::fill(written, poison[0]);
    EXPECT_TRUE(result == poison) << "it wrote outside the output";
    EXPECT_TRUE(std::ranges::equal(download(from.get(), input.size()), input)) << "it changed the input";
    return damaged;
  }

 private:
  GpuInfo gpu_;
  CudaStream stream_ = make_stream();
  DeviceKeys keys_{stream_.get()};
};

Runner runner_of(const Kernel& kernel) {
  return [&kernel](const Task& task, ConstBytes input, Bytes output) {
    static Launchpad pad;
    return pad.run_guarded(kernel, task, input, output);
  };
}

std::vector<Subject> subjects(Mode mode) {
  std::vector<Subject> list;
  for (const Kernel& kernel : all_kernels()) {
    if (kernel.launcher(mode).launch == nullptr) continue;
    list.push_back({std::string(kernel.name), runner_of(kernel), [&kernel, mode]() -> std::string {
                      if (found_gpus().gpus.empty()) return "no GPU: " + found_gpus().why_none;
                      return kernel.serves(found_gpus().gpus[0], mode) ? "" : "it does not fit this GPU";
                    }});
  }
  return list;
}

INSTANTIATE_TEST_SUITE_P(Gpu, Ctr, testing::ValuesIn(subjects(Mode::ctr)), subject_name);
INSTANTIATE_TEST_SUITE_P(Gpu, Gcm, testing::ValuesIn(subjects(Mode::seal)), subject_name);

class Kernels : public GpuTest {
 protected:
  static void for_each_kernel(Mode mode, const std::function<void(const Kernel&)>& check) {
    for (const Kernel& kernel : all_kernels()) {
      SCOPED_TRACE(kernel.name);
      if (kernel.serves(found_gpus().gpus[0], mode)) check(kernel);
    }
  }
};

// As if the GPU had two multiprocessors, so that in a small task every warp draws work more than once.
TEST_F(Kernels, KeepEveryWarpBusy) {
  const Data plaintext = samples_.data(80 * chunk_bytes + 9077);
  const Task seal = samples_.task(Mode::seal, 16, plaintext.size());
  Data sealed = openssl_output(seal, plaintext);
  for (std::size_t at = 0; at < sealed.size(); at += 7 * chunk_bytes) sealed[at] ^= 1;
  GpuInfo small = found_gpus().gpus[0];
  small.multiprocessors = 2;
  Launchpad pad(small);
  for (const Task& task : {samples_.task(Mode::ctr, 16, plaintext.size()), seal, opening(seal)}) {
    for_each_kernel(task.cipher.mode, [&](const Kernel& kernel) {
      EXPECT_TRUE(agrees_with_openssl(std::bind_front(&Launchpad::run_guarded, &pad, kernel), task,
                                      task.cipher.mode == Mode::open ? sealed : plaintext));
    });
  }
}

TEST_F(Kernels, RunCtrInPlace) {
  const Data input = samples_.data(100'001);
  const Task task = samples_.task(Mode::ctr, 32, input.size());
  Launchpad pad;
  for_each_kernel(Mode::ctr, [&](const Kernel& kernel) {
    const DeviceBuffer data = pad.upload(input);
    pad.run(kernel, task, data.get(), data.get());
    EXPECT_TRUE(pad.download(data.get(), input.size()) == openssl_output(task, input));
  });
}

// Windows of the output are compared: at the start, across byte 2^32, and at the end.
void expect_windows_agree(Launchpad& pad, const Task& task, const std::uint8_t* input,
                          const std::uint8_t* output) {
  const Mode mode = task.cipher.mode;
  const std::uint64_t width = 8 * mib / input_unit_bytes(mode), middle = 4 * gib / input_unit_bytes(mode);
  for (const std::uint64_t first : {std::uint64_t{0}, middle - 3 * width / 4, task.units() - width}) {
    const Task part = task.part({first, first + width});
    const Data from = pad.download(input + first * input_unit_bytes(mode), part.input_bytes);
    const Data to = pad.download(output + first * output_unit_bytes(mode), part.output_bytes());
    EXPECT_TRUE(to == openssl_output(part, from)) << "from unit " << first;
  }
}

TEST_F(Kernels, TakeATaskOfOver4GiB) {
  if (found_gpus().gpus[0].memory_bytes < 12 * gib) GTEST_SKIP() << "it needs a GPU with 12 GiB";
  const Task seal = samples_.task(Mode::seal, 32, 4 * gib + 9 * mib + 5);
  const DeviceBuffer first = allocate_on_device(seal.output_bytes()),
                     second = allocate_on_device(seal.output_bytes());
  Launchpad pad;
  for_each_kernel(Mode::ctr, [&](const Kernel& kernel) {
    const Task task = samples_.task(Mode::ctr, 16, seal.input_bytes);
    pad.run(kernel, task, second.get(), first.get());
    expect_windows_agree(pad, task, second.get(), first.get());
  });
  for_each_kernel(Mode::seal, [&](const Kernel& kernel) {
    const Task task = samples_.task(Mode::seal, 32, seal.input_bytes);
    pad.run(kernel, task, first.get(), second.get());
    expect_windows_agree(pad, task, first.get(), second.get());
    pad.run(kernel, samples_.task(Mode::ctr, 16, seal.input_bytes), first.get(), first.get());
    EXPECT_TRUE(pad.run(kernel, opening(task), second.get(), first.get()).empty());
    expect_windows_agree(pad, opening(task), second.get(), first.get());
  });
}

TEST_F(Kernels, ReportALaunchThatFails) {
  GpuInfo none = found_gpus().gpus[0];
  none.multiprocessors = 0;
  const Data input = samples_.data(100);
  const Task task = samples_.task(Mode::ctr, 16, input.size());
  const Kernel& kernel = find_kernel("table-64k");
  Data output(input.size());
  EXPECT_TRUE(fails_with(ExitCode::failure, "cannot launch a kernel",
                         [&] { Launchpad(none).run_guarded(kernel, task, input, output); }));
  EXPECT_TRUE(agrees_with_openssl(runner_of(kernel), task, input));
}

}  // namespace
}  // namespace aes_cluster
