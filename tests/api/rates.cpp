// Prints the library's rate beside the bare kernel's, and the provider's beside OpenSSL's. It needs a GPU.
// Every figure is a median, and the ends of the two outputs in each row are compared.

#include <aes_cluster.h>
#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#include <cstdlib>

#include "core/error.hpp"
#include "core/openssl.hpp"
#include "core/units.hpp"
#include "cuda/device_keys.hpp"
#include "format/format.hpp"

namespace aes_cluster {
namespace {

void check(aes_cluster_status status) {
  if (status != AES_CLUSTER_OK) throw std::runtime_error(aes_cluster_last_error());
}

// `timed` returns its own seconds. The first runs warm up, and are not counted.
double median_rate(std::uint64_t bytes, unsigned repeats, const std::function<double()>& timed) {
  for (unsigned i = 0; i < repeats / 2; ++i) timed();
  std::vector<double> seconds(repeats);
  std::ranges::generate(seconds, timed);
  std::ranges::sort(seconds);
  return static_cast<double>(bytes) / seconds[repeats / 2] / 1e9;
}

double wall_seconds(const std::function<void()>& work) {
  const std::uint64_t start = now_ns();
  work();
  return to_seconds(now_ns() - start);
}

class SealingRates {
 public:
  static constexpr std::uint64_t most_bytes = 4 * gib;
  static constexpr std::uint64_t room = most_bytes + 16 * mib;

  SealingRates() {
    fill_random(key_.bytes());
    aes_cluster_key* handle = nullptr;
    check(aes_cluster_key_from_bytes(key_.bytes().data(), key_.size(), &handle));
    handle_.reset(handle);
    // Keystream as plaintext, since a GPU draws less power on zeros.
    check_cuda(cudaMemsetAsync(plain_.get(), 0, most_bytes, stream_.get()), "clear memory");
    check(aes_cluster_ctr(handle, Block{}.data(), 0, plain_.get(), plain_.get(), most_bytes, stream_.get()));
  }

  void print_row(std::uint64_t size) {
    const double sampled = library_rate(size, AES_CLUSTER_CHECK_SAMPLE);
    const double checked = library_rate(size, AES_CLUSTER_CHECK_EVERY_BYTE);
    const std::string header(text_of(header_));
    const Task task{make_cobblestone(key_, "")->join(header, Direction::encrypt, "").plan.cipher, 0, size,
                    true};
    const Kernel& kernel = choose_kernel(automatic_kernel, gpu_, {Mode::seal, size});
    const double bare = median_rate(size, 41, [&] { return time_launch(kernel, task); });
    if (tail_of(by_library_, task) != tail_of(by_kernel_, task))
      throw std::runtime_error("the outputs differ");
    fmt::print("{:>10} {:>9.1f} {:>9.1f} {:>9.1f}  {}\n", show_size(size), checked, sampled, bare,
               kernel.name);
  }

 private:
  double library_rate(std::uint64_t size, int checking) {
    check(aes_cluster_key_set_checking(handle_.get(), checking));
    return median_rate(size, 41, [&] { return wall_seconds([&] { seal_message(size); }); });
  }

  void seal_message(std::uint64_t size) {
    aes_cluster_sealer* sealer = nullptr;
    check(aes_cluster_seal_begin(handle_.get(), nullptr, size, header_.data(), &sealer));
    check(aes_cluster_seal(sealer, 0, plain_.get(), size, by_library_.get(), room, stream_.get()));
    check(aes_cluster_seal_finish(&sealer));
  }

  // The second of two launches, so that the GPU does not wait for the host.
  double time_launch(const Kernel& kernel, const Task& task) {
    const DeviceWork work{plain_.get(), by_kernel_.get(), keys_.load(task.cipher.key), nullptr,
                          stream_.get()};
    for (const CudaEvent& mark : marks_) {
      launch(kernel, gpu_, task, work);
      record(mark, stream_.get());
    }
    wait_for(stream_.get());
    return seconds_between(marks_[0], marks_[1]);
  }

  std::string tail_of(const DeviceBuffer& sealed, const Task& task) const {
    std::string tail(mib, '\0');
    copy_async(tail.data(), sealed.get() + task.output_bytes() - mib, mib, stream_.get());
    wait_for(stream_.get());
    return tail;
  }

  GpuInfo gpu_ = describe_gpu(0);
  CudaStream stream_ = make_stream();
  DeviceBuffer plain_ = allocate_on_device(most_bytes);
  DeviceBuffer by_library_ = allocate_on_device(room);
  DeviceBuffer by_kernel_ = allocate_on_device(room);
  DeviceKeys keys_{stream_.get()};
  std::array<CudaEvent, 2> marks_{make_event(), make_event()};
  Key key_{32};
  std::unique_ptr<aes_cluster_key, decltype(&aes_cluster_key_free)> handle_{nullptr, aes_cluster_key_free};
  std::array<std::uint8_t, AES_CLUSTER_HEADER_BYTES> header_{};
};

// Updates in place, on one thread, in a context that is already set up. Returns the rate and the last bytes.
std::pair<double, std::string> update_rate(const char* name, const char* properties, std::uint64_t size) {
  const std::unique_ptr<EVP_CIPHER, decltype(&EVP_CIPHER_free)> cipher(
      EVP_CIPHER_fetch(nullptr, name, properties), EVP_CIPHER_free);
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(EVP_CIPHER_CTX_new(),
                                                                                EVP_CIPHER_CTX_free);
  const std::array<std::uint8_t, 32> zeros{};
  check_openssl(
      cipher && context &&
          EVP_EncryptInit_ex2(context.get(), cipher.get(), zeros.data(), zeros.data(), nullptr) == 1,
      "EVP_EncryptInit");
  std::vector<std::uint8_t> data(size);
  const auto update = [&] {
    int written = 0;
    check_openssl(
        EVP_EncryptUpdate(context.get(), data.data(), &written, data.data(), narrow<int>(size)) == 1,
        "EVP_EncryptUpdate");
  };
  const double rate = median_rate(size, size > 16 * mib ? 5 : 21, [&] { return wall_seconds(update); });
  return {rate, std::string(text_of(Bytes(data).last(128 * kib)))};
}

void print_provider_rates() {
  if (setenv("AES_CLUSTER_PROVIDER_THRESHOLD", "128K", 1) != 0 ||
      setenv("AES_CLUSTER_PROVIDER_BACKEND", "gpu", 1) != 0)
    throw std::runtime_error("cannot set the environment");
  check_openssl(OSSL_PROVIDER_try_load(nullptr, LIBRARY_FOLDER "/ossl-modules/aes_cluster.so", 1) != nullptr,
                "OSSL_PROVIDER_load");
  fmt::print("\nEVP_EncryptUpdate on pageable memory, GB/s, with {}\n{:<11} {:>10} {:>9} {:>9}\n",
             OpenSSL_version(OPENSSL_VERSION), "cipher", "update", "provider", "OpenSSL");
  for (const char* name : {"AES-128-CTR", "AES-256-CTR"}) {
    for (const std::uint64_t size : {128 * kib, 512 * kib, mib, 2 * mib, 4 * mib, 16 * mib, 128 * mib}) {
      const auto ours = update_rate(name, "provider=aes_cluster", size);
      const auto theirs = update_rate(name, "provider=default", size);
      if (ours.second != theirs.second) throw std::runtime_error("the outputs differ");
      fmt::print("{} {:>10} {:>9.2f} {:>9.2f}\n", name, show_size(size), ours.first, theirs.first);
    }
  }
}

void print_sealing_rates() {
  fmt::print(
      "AES-256-GCM in the memory of {}, GB/s\n"
      "checked and sampled: the library's begin, seal and finish, by the host's clock\n"
      "kernel: one launch, by CUDA events\n"
      "{:>10} {:>9} {:>9} {:>9}\n",
      describe_gpu(0).name, "message", "checked", "sampled", "kernel");
  SealingRates rates;
  for (const std::uint64_t size : {4 * gib, gib, 256 * mib, 16 * mib}) rates.print_row(size);
}

}  // namespace
}  // namespace aes_cluster

int main() {
  try {
    aes_cluster::print_sealing_rates();
    aes_cluster::print_provider_rates();
  } catch (const std::exception& error) {
    fmt::print(stderr, "api_rates: {}\n", error.what());
    return 1;
  }
}
