#include "engine/cpu_engine.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#include <map>

#include "core/openssl.hpp"

namespace aes_cluster {
namespace {

using Algorithm = std::unique_ptr<EVP_CIPHER, decltype(&EVP_CIPHER_free)>;
using CipherContext = std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)>;

// Blowfish is in OpenSSL's legacy provider, which stays loaded once asked for.
std::string name_of(const Cipher& cipher) {
  if (!is_blowfish(cipher.mode)) {
    return fmt::format("AES-{}-{}", 8 * cipher.key.size(),
                       has_tags(cipher.mode) ? "GCM"
                       : is_ecb(cipher.mode) ? "ECB"
                                             : "CTR");
  }
  static const OSSL_PROVIDER* const legacy = OSSL_PROVIDER_try_load(nullptr, "legacy", 1);
  check_openssl(legacy != nullptr, "loading the legacy provider");
  return "BF-ECB";
}

// Fetching an algorithm takes a global lock, and costs more than encrypting a small file does. So each thread
// keeps the ones that it has fetched.
const EVP_CIPHER* algorithm_of(const Cipher& cipher) {
  thread_local std::map<std::string, Algorithm> fetched;
  const std::string name = name_of(cipher);
  if (const auto known = fetched.find(name); known != fetched.end()) return known->second.get();
  Algorithm algorithm(EVP_CIPHER_fetch(nullptr, name.c_str(), nullptr), EVP_CIPHER_free);
  check_openssl(algorithm != nullptr, "EVP_CIPHER_fetch");
  return fetched.emplace(name, std::move(algorithm)).first->second.get();
}

// An OpenSSL context that holds a cipher's key, and can start at any unit.
class KeyedContext {
 public:
  explicit KeyedContext(const Cipher& cipher)
      : cipher_(cipher), context_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
    check_openssl(context_ != nullptr, "EVP_CIPHER_CTX_new");
    const auto start = [&](const EVP_CIPHER* algorithm, const std::uint8_t* key) {
      const int result =
          EVP_CipherInit_ex2(context_.get(), algorithm, key, nullptr, decrypts(cipher.mode) ? 0 : 1, nullptr);
      check_openssl(result == 1, "EVP_CipherInit");
    };
    if (!is_ecb(cipher.mode)) {
      start(algorithm_of(cipher), cipher.key.bytes().data());
      return;
    }
    // OpenSSL must be told the length of a Blowfish key before it is given the key.
    start(algorithm_of(cipher), nullptr);
    check_openssl(EVP_CIPHER_CTX_set_key_length(context_.get(), narrow<int>(cipher.key.size())) == 1,
                  "EVP_CIPHER_CTX_set_key_length");
    start(nullptr, cipher.key.bytes().data());
    check_openssl(EVP_CIPHER_CTX_set_padding(context_.get(), 0) == 1, "EVP_CIPHER_CTX_set_padding");
  }

  void transform(std::uint64_t unit, ConstBytes input, Bytes output) {
    const Block iv = iv_of_unit(cipher_, unit);
    check_openssl(is_ecb(cipher_.mode) ||
                      EVP_CipherInit_ex2(context_.get(), nullptr, nullptr, iv.data(), -1, nullptr) == 1,
                  "EVP_CipherInit");
    update_cipher(context_.get(), input, output);
  }

  void seal(std::uint64_t chunk, ConstBytes plaintext, Bytes sealed) {
    transform(chunk, plaintext, sealed);
    check_openssl(finish(), "EVP_CipherFinal");
    control_tag(EVP_CTRL_AEAD_GET_TAG, sealed.last(tag_bytes));
  }

  [[nodiscard]] bool open(std::uint64_t chunk, ConstBytes sealed, Bytes plaintext) {
    transform(chunk, sealed.first(plaintext.size()), plaintext);
    Block tag{};
    std::ranges::copy(sealed.last(tag_bytes), tag.begin());
    control_tag(EVP_CTRL_AEAD_SET_TAG, tag);
    return finish();
  }

 private:
  bool finish() {
    Block unused{};
    int written = 0;
    return EVP_CipherFinal_ex(context_.get(), unused.data(), &written) == 1;
  }

  void control_tag(int request, Bytes tag) {
    check_openssl(EVP_CIPHER_CTX_ctrl(context_.get(), request, tag_bytes, tag.data()) == 1,
                  "EVP_CIPHER_CTX_ctrl");
  }

  Cipher cipher_;
  CipherContext context_;
};

// Holds the plaintext of one chunk at a time, which stays in the core's cache.
class Resealer {
 public:
  explicit Resealer(const Cipher& sealing) : sealing_(sealing) {}

  // Returns false, and seals nothing, if the chunk fails to open.
  [[nodiscard]] bool reseal(KeyedContext& opening, std::uint64_t chunk, ConstBytes from, Bytes to) {
    const Bytes plaintext = plaintext_.bytes().first(from.size() - tag_bytes);
    if (!opening.open(chunk, from, plaintext)) return false;
    sealing_.seal(chunk, plaintext, to);
    return true;
  }

 private:
  KeyedContext sealing_;
  Secret<chunk_bytes> plaintext_{chunk_bytes};
};

// A core's own prefetching stops at the end of each page, and takes a few lines to start again.
void prefetch_page_starts(ConstBytes bytes) {
  constexpr std::size_t page = 4 * kib;
  constexpr std::size_t line = 64;
  constexpr std::size_t lines = 8;
  const std::size_t first = page - reinterpret_cast<std::uintptr_t>(bytes.data()) % page;
  for (std::size_t start = first % page; start + lines * line <= bytes.size(); start += page) {
    for (std::size_t i = 0; i < lines; ++i) __builtin_prefetch(&bytes[start + i * line], 0, 2);
  }
}

RangeSet run(const Submission& submission) {
  const Task& task = submission.task;
  const ConstBytes input = submission.input.host_bytes();
  const Bytes output = submission.output.host_bytes();
  const bool reseals = task.cipher.mode == Mode::reseal;
  KeyedContext keyed(reseals ? task.opening().cipher : task.cipher);
  std::optional<Resealer> resealer;
  if (reseals) resealer.emplace(task.sealing().cipher);
  RangeSet damaged;
  if (!has_tags(task.cipher.mode)) {
    keyed.transform(task.first_unit, input, output);
    return damaged;
  }
  const std::uint64_t chunks = task.units();
  for (std::uint64_t i = 0; i < chunks; ++i) {
    const std::uint64_t chunk = task.first_unit + i;
    ConstBytes from = part_of(input, task.input_range({i, i + 1}));
    Bytes to = part_of(output, task.output_range({i, i + 1}));
    if (submission.input_may_change && i + 1 < chunks)
      prefetch_page_starts(part_of(input, task.input_range({i + 1, i + 2})));
    if (task.cipher.mode == Mode::seal) {
      keyed.seal(chunk, from, to);
      continue;
    }
    std::array<std::uint8_t, sealed_chunk_bytes> steady;
    if (submission.verdicts_only) {
      to = output.first(to.size());  // which stays in the core's cache
    } else if (submission.input_may_change) {
      // OpenSSL reads the ciphertext twice: to hash it, and to decrypt it.
      from = {steady.begin(), std::ranges::copy(from, steady.begin()).out};
    }
    if (resealer ? resealer->reseal(keyed, chunk, from, to) : keyed.open(chunk, from, to)) continue;
    std::ranges::fill(to, 0);
    damaged.add({chunk, chunk + 1});
  }
  return damaged;
}

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(Trace* trace) : trace_(trace) {}

  HostBuffer allocate(std::size_t size) override { return HostBuffer::pageable(size); }

  std::unique_ptr<Pending> submit(const Submission& submission) override {
    const Task& task = submission.task;
    std::optional<Timed> timed;
    if (trace_ != nullptr) timed.emplace(*trace_, Phase::cipher, task.fragment, task.plaintext_bytes());
    return std::make_unique<Finished>(run(submission));
  }

  [[nodiscard]] std::string device() const override { return "cpu"; }

 private:
  Trace* trace_;
};

}  // namespace

RangeSet run_on_cpu(const Task& task, ConstBytes input, Bytes output) {
  return run({task, {input}, {output}});
}

std::string seal_whole(const Format& format, ConstBytes plaintext) {
  Message message = format.begin();
  set_input_size(message.plan, plaintext.size(), "a message");
  std::string sealed = std::move(message.header);
  sealed.resize(message.plan.output_size());
  run_on_cpu(message.plan.whole(), plaintext, writable_bytes(sealed).subspan(message.plan.output_start));
  return sealed;
}

bool open_whole(const Format& format, std::string_view sealed, Bytes plaintext) {
  Plan plan = cobblestone_layout(Direction::decrypt, plaintext.size());
  if (sealed.size() != plan.input_size() || !format.recognises(sealed)) return false;
  plan.cipher = format.cipher_to_open(std::string(sealed.substr(0, plan.input_start)), "a message");
  return run_on_cpu(plan.whole(), bytes_of(sealed).subspan(plan.input_start), plaintext).empty();
}

std::unique_ptr<Engine> make_cpu_engine(Trace* trace) { return std::make_unique<CpuEngine>(trace); }

}  // namespace aes_cluster
