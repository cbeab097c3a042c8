#include "cuda/kernel.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "core/text.hpp"

namespace aes_cluster {
namespace {

const std::vector<const Kernel*>& kernels_and_designs() {
  static const std::vector<const Kernel*> both = [] {
    std::vector<const Kernel*> list;
    for (const std::span<const Kernel> table : {all_kernels(), all_designs()}) {
      for (const Kernel& kernel : table) list.push_back(&kernel);
    }
    return list;
  }();
  return both;
}

[[noreturn]] void refuse(const Kernel& kernel, const GpuInfo& gpu, Mode mode) {
  const Launcher& launcher = kernel.launcher(mode);
  if (launcher.launch == nullptr && !has_tags(mode)) {
    throw Error(ExitCode::usage, fmt::format("kernel {} does not do this cipher", kernel.name),
                "use --kernel auto");
  }
  if (launcher.launch == nullptr) {
    throw Error(ExitCode::usage, fmt::format("kernel {} cannot make or check tags", kernel.name),
                "use --kernel auto, or --format raw");
  }
  const std::string need =
      gpu.compute_capability < kernel.min_compute_capability
          ? fmt::format("compute capability {:.1f}", kernel.min_compute_capability / 10.0)
          : fmt::format("{} KiB of shared memory", divide_up(launcher.shared_bytes, kib));
  throw Error(ExitCode::usage, fmt::format("kernel {} needs {}, which {} lacks", kernel.name, need, gpu.name),
              "use --kernel auto");
}

// Refuses each shape of task that would make a kernel read or write outside its buffers.
void check_shape(const Task& task, const DeviceWork& work) {
  if (task.lacks_last_tag()) {
    throw Error(ExitCode::damaged, "the last chunk is shorter than its tag",
                "the input is truncated; get a whole copy");
  }
  if (task.cipher.mode == Mode::seal && task.ends_inside_unit() && !task.last) {
    throw Error(ExitCode::usage, "only the last chunk of a message may be short",
                "seal whole chunks of 16 KiB");
  }
  if (is_ecb(task.cipher.mode) && task.input_bytes % cipher_block_bytes(task.cipher.mode) != 0) {
    throw Error(ExitCode::usage, "ECB takes whole blocks only", "pad the input");
  }
  if (!is_aligned(work.input) || !is_aligned(work.output)) {
    throw Error(ExitCode::usage, "a GPU buffer is not aligned",
                "start each buffer at a multiple of 16 bytes");
  }
}

DeviceWork shaped_for(const Kernel& kernel, DeviceWork work) {
  if (!kernel.design) return work;
  if (work.design_keys.global == nullptr) throw std::logic_error("a design was launched without its keys");
  if (work.block_threads == 0) work.block_threads = kernel.design->block_threads;
  if (is_block_size(work.block_threads)) return work;
  throw Error(ExitCode::usage, fmt::format("a block cannot have {} threads", work.block_threads),
              fmt::format("use a multiple of {}, up to {}", block_threads_step, most_block_threads));
}

}  // namespace

const Launcher& Kernel::launcher(Mode mode) const {
  if (is_blowfish(mode)) return blowfish;
  if (is_ecb(mode)) return decrypts(mode) ? aes_ecb_decrypt : aes_ecb_encrypt;
  return has_tags(mode) ? gcm : ctr;
}

bool Kernel::serves(const GpuInfo& gpu, Mode mode) const {
  return launcher(mode).launch != nullptr && launcher(mode).shared_bytes <= gpu.shared_bytes_per_block &&
         gpu.compute_capability >= min_compute_capability;
}

std::vector<KernelInfo> list_kernels() {
  std::vector<KernelInfo> list;
  for (const Kernel* kernel : kernels_and_designs()) {
    list.push_back({std::string(kernel->name), std::string(kernel->summary), {}, kernel->design});
    std::ranges::copy_if(all_modes, std::back_inserter(list.back().modes),
                         [&](Mode mode) { return kernel->launcher(mode).launch != nullptr; });
  }
  return list;
}

const Kernel& find_kernel(std::string_view name) {
  std::string names(automatic_kernel);
  for (const Kernel* kernel : kernels_and_designs()) {
    if (kernel->name == name) return *kernel;
    names.append(", ").append(kernel->name);
  }
  throw Error(ExitCode::usage, fmt::format("this build has no kernel named '{}'", printable(name)),
              "give --kernel one of: " + names);
}

const Kernel* automatic_choice(const GpuInfo& gpu, TaskKind task) {
  for (const Kernel* kernel : kernels_and_designs()) {
    if (kernel->suits != nullptr && kernel->suits(gpu, task) && kernel->serves(gpu, task.mode)) return kernel;
  }
  return nullptr;
}

const Kernel& choose_kernel(std::string_view name, const GpuInfo& gpu, TaskKind task) {
  if (name != automatic_kernel) {
    const Kernel& kernel = find_kernel(name);
    if (!kernel.serves(gpu, task.mode)) refuse(kernel, gpu, task.mode);
    return kernel;
  }
  if (const Kernel* kernel = automatic_choice(gpu, task)) return *kernel;
  throw Error(ExitCode::usage, "no kernel does this cipher on " + gpu.name, "use --backend cpu");
}

void launch(const Kernel& kernel, const GpuInfo& gpu, const Task& task, const DeviceWork& work) {
  if (!kernel.serves(gpu, task.cipher.mode)) refuse(kernel, gpu, task.cipher.mode);
  check_shape(task, work);
  if (task.units() != 0) kernel.launcher(task.cipher.mode).launch(gpu, task, shaped_for(kernel, work));
}

RangeSet damaged_chunks(ConstBytes flags, std::uint64_t first_chunk) {
  RangeSet damaged;
  for (std::uint64_t i = 0; i < flags.size(); ++i) {
    if (flags[i] != 0) damaged.add({first_chunk + i, first_chunk + i + 1});
  }
  return damaged;
}

}  // namespace aes_cluster
