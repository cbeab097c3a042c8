#include "buffers.hpp"

#include <dlfcn.h>
#include <openssl/evp.h>

#include <cstring>
#include <numeric>
#include <random>

#include "cuda/gpu.hpp"
#include "harness/oracles.hpp"

#ifdef TESTS_HAVE_CUDA
#include "cuda/runtime.hpp"
#endif

namespace aes_cluster::test {
namespace {

const std::string fence(64, '\x5a');

#ifdef TESTS_HAVE_CUDA
std::shared_ptr<char> allocate_with_cuda(Memory memory, std::size_t size) {
  void* bytes = nullptr;
  if (memory == Memory::pinned) {
    check_cuda(cudaMallocHost(&bytes, size), "allocate");
    return {static_cast<char*>(bytes), CudaRelease<cudaFreeHost>{}};
  }
  const std::size_t shift = memory == Memory::device_unaligned ? 8 : 0;
  check_cuda(memory == Memory::managed ? cudaMallocManaged(&bytes, size, cudaMemAttachGlobal)
                                       : cudaMalloc(&bytes, size + shift),
             "allocate");
  const std::shared_ptr<char> owner(static_cast<char*>(bytes), CudaRelease<cudaFree>{});
  return {owner, owner.get() + shift};
}

void copy_with_cuda(void* to, const void* from, std::size_t size) {
  copy_async(to, from, size, nullptr);
  wait_for(cudaStream_t{});
}
#else
std::shared_ptr<char> allocate_with_cuda(Memory, std::size_t) { throw std::logic_error("no CUDA"); }
void copy_with_cuda(void*, const void*, std::size_t) { throw std::logic_error("no CUDA"); }
#endif

}  // namespace

#ifdef TESTS_HAVE_CUDA
std::shared_ptr<void> make_test_stream() { return make_stream(); }

void copy_late(const Buffer& to, const Buffer& from, void* stream) {
  auto* const on = static_cast<cudaStream_t>(stream);
  check_cuda(cudaLaunchHostFunc(
                 on, [](void*) { pause_for(0.1); }, nullptr),
             "queue a pause");
  copy_async(to.data(), from.data(), from.size(), on);
}
#else
std::shared_ptr<void> make_test_stream() { throw std::logic_error("no CUDA"); }
void copy_late(const Buffer&, const Buffer&, void*) { throw std::logic_error("no CUDA"); }
#endif

bool thread_has_context() {
  void* const call = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent");
  void* context = nullptr;
  if (call == nullptr || reinterpret_cast<int (*)(void**)>(call)(&context) != 0)
    throw std::runtime_error("cuCtxGetCurrent failed");
  return context != nullptr;
}

std::string why_no_gpu() { return list_gpus().why_none; }

Buffer::Buffer(Memory memory, const std::string& content) : memory_(memory), size_(content.size()) {
  const auto fenced = std::make_shared<std::string>(content + fence);
  if (memory == Memory::pageable) {
    bytes_ = {fenced, fenced->data()};
    return;
  }
  bytes_ = allocate_with_cuda(memory, fenced->size());
  copy_with_cuda(data(), fenced->data(), fenced->size());
}

std::string Buffer::read() const {
  std::string content(size_ + fence.size(), '\0');
  if (memory_ == Memory::pageable) {
    std::memcpy(content.data(), data(), content.size());
  } else {
    copy_with_cuda(content.data(), data(), content.size());
  }
  if (!content.ends_with(fence)) throw std::runtime_error("a buffer was overrun");
  content.resize(size_);
  return content;
}

std::string noise(std::size_t size) {
  std::string period(std::min<std::size_t>(size, 100'003), '\0');
  std::ranges::generate(period,
                        [random = std::mt19937_64(size)]() mutable { return static_cast<char>(random()); });
  std::string bytes;
  while (bytes.size() < size) bytes.append(period, 0, size - bytes.size());
  return bytes;
}

std::string key_bytes(int bits) {
  std::string bytes(static_cast<std::size_t>(bits / 8), '\0');
  std::iota(bytes.begin(), bytes.end(), '\0');
  return bytes;
}

OwnedKey make_test_key(int bits) {
  const std::string bytes = key_bytes(bits);
  aes_cluster_key* key = nullptr;
  EXPECT_EQ(aes_cluster_key_from_bytes(bytes.data(), bytes.size(), &key), AES_CLUSTER_OK);
  return {key, aes_cluster_key_free};
}

std::string reference_file(const std::string& plain) {
  std::string file = reference_header();
  for (std::uint64_t i = 0; i <= plain.size() / chunk_size; ++i)
    file += reference_chunk(i, plain.substr(i * chunk_size, chunk_size));
  return file;
}

std::string reference_ctr(int bits, const std::string& iv, const std::string& input) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(EVP_CIPHER_CTX_new(),
                                                                                EVP_CIPHER_CTX_free);
  const EVP_CIPHER* const cipher = EVP_get_cipherbyname(("aes-" + to_string(bits) + "-ctr").c_str());
  std::string output(input.size(), '\0');
  int written = 0;
  EXPECT_EQ(EVP_EncryptInit_ex2(context.get(), cipher, unsigned_bytes(key_bytes(bits)), unsigned_bytes(iv),
                                nullptr),
            1);
  EXPECT_EQ(EVP_EncryptUpdate(context.get(), reinterpret_cast<std::uint8_t*>(output.data()), &written,
                              unsigned_bytes(input), static_cast<int>(input.size())),
            1);
  return output;
}

}  // namespace aes_cluster::test
