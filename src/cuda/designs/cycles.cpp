// The host's side of the probes.

#include <deque>
#include <random>

#include "cuda/designs/probe.hpp"
#include "cuda/device_keys.hpp"
#include "cuda/measure.hpp"

namespace aes_cluster {
namespace {

using namespace designs;

constexpr unsigned most_keys_at_once = 128;
static_assert(most_keys_at_once <= constant_slots);

// The keys and inputs protect nothing, so any good generator will do.
class ProbeRig {
 public:
  // Each key has a block, and an idle GPU gives each block its own multiprocessor while it can. So no more
  // keys run at once than there are multiprocessors.
  ProbeRig(const GpuInfo& gpu, unsigned key_count, unsigned input_count)
      : key_count_(key_count),
        input_count_(input_count),
        at_once_(std::min({key_count, most_keys_at_once, narrow<unsigned>(gpu.multiprocessors)})),
        probe_keys_(allocate_on_device(sizeof(ProbeKey) * at_once_)),
        inputs_(upload(noise(sizeof(Vector<4>) * warp_lanes * input_count))),
        cycles_(allocate_on_device(sizeof(u32) * at_once_ * input_count)) {
    for (unsigned i = 0; i < at_once_; ++i) keys_.emplace_back(stream_.get());
  }

  WarpCycles run(const Probe& probe) {
    const std::size_t samples = std::size_t{key_count_} * input_count_;
    WarpCycles result{std::string(probe.kernel), std::string(probe.part), noise(samples),
                      std::vector<u32>(samples)};
    for (u8& is_random : result.is_random) is_random &= 1;
    const DeviceBuffer classes = upload(result.is_random);
    Cipher cipher{.mode = probe.mode, .key = Key(is_blowfish(probe.mode) ? 56 : 32)};
    for (unsigned first = 0; first < key_count_; first += at_once_) {
      const unsigned count = std::min(at_once_, key_count_ - first);
      const std::size_t offset = std::size_t{first} * input_count_;
      load_new_keys(find_kernel(probe.kernel), cipher, count);
      probe.launch({reinterpret_cast<const ProbeKey*>(probe_keys_.get()), count, rounds_of(cipher),
                    input_count_, reinterpret_cast<const Vector<4>*>(inputs_.get()), classes.get() + offset,
                    reinterpret_cast<u32*>(cycles_.get())},
                   stream_.get());
      copy_async(&result.cycles[offset], cycles_.get(), sizeof(u32) * count * input_count_, stream_.get());
      wait_for(stream_.get());
    }
    return result;
  }

 private:
  std::vector<u8> noise(std::size_t size) {
    std::vector<u8> bytes(size);
    for (u8& byte : bytes) byte = static_cast<u8>(random_());
    return bytes;
  }

  DeviceBuffer upload(ConstBytes bytes) {
    DeviceBuffer buffer = allocate_on_device(bytes.size());
    copy_async(buffer.get(), bytes.data(), bytes.size(), stream_.get());
    wait_for(stream_.get());
    return buffer;
  }

  void load_new_keys(const Kernel& kernel, Cipher& cipher, unsigned count) {
    std::vector<ProbeKey> loaded;
    for (unsigned i = 0; i < count; ++i) {
      cipher.key = Key(noise(cipher.key.size()));
      DeviceWork work;
      keys_[i].supply(kernel, cipher, work);
      loaded.push_back({work.keys, work.design_keys});
    }
    copy_async(probe_keys_.get(), loaded.data(), sizeof(ProbeKey) * count, stream_.get());
    wait_for(stream_.get());
  }

  std::mt19937 random_{std::random_device{}()};
  CudaStream stream_ = make_stream();
  unsigned key_count_;
  unsigned input_count_;
  unsigned at_once_;
  DeviceBuffer probe_keys_;
  DeviceBuffer inputs_;
  DeviceBuffer cycles_;
  std::deque<DeviceKeys> keys_;
};

}  // namespace

void count_warp_cycles(int device, const std::vector<std::string>& kernels, unsigned keys, unsigned inputs,
                       const std::function<void(const WarpCycles&)>& take) {
  use_gpu(device);
  const GpuInfo gpu = describe_gpu(device);
  std::vector<Probe> probes = production_probes();
  std::ranges::copy(design_probes(), std::back_inserter(probes));
  ProbeRig rig(gpu, keys, inputs);
  for (const std::string& kernel : kernels) {
    for (const Probe& probe : probes) {
      if (probe.kernel == kernel && find_kernel(kernel).serves(gpu, probe.mode)) take(rig.run(probe));
    }
  }
}

}  // namespace aes_cluster
