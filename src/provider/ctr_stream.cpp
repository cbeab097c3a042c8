#include "provider/ctr_stream.hpp"

#include <openssl/core_names.h>
#include <openssl/params.h>

#include "api/dispatcher.hpp"
#include "core/error.hpp"
#include "core/openssl.hpp"
#include "cuda/caller.hpp"
#include "cuda/gpu.hpp"

namespace aes_cluster {
namespace {

// A private OpenSSL library context. The application's own may lack OpenSSL's ciphers, or may prefer ours,
// which would then be checked against themselves. This one is never freed, because each thread keeps
// algorithms from it until the thread ends.
OSSL_LIB_CTX* builtin_library() {
  static OSSL_LIB_CTX* const library = OSSL_LIB_CTX_new();
  check_openssl(library != nullptr, "OSSL_LIB_CTX_new");
  return library;
}

// While it lives, this thread's calls to OpenSSL use builtin_library.
using LibraryScope = std::unique_ptr<OSSL_LIB_CTX, decltype(&OSSL_LIB_CTX_set0_default)>;

LibraryScope enter_builtin_library() {
  LibraryScope previous(OSSL_LIB_CTX_set0_default(builtin_library()), OSSL_LIB_CTX_set0_default);
  check_openssl(previous != nullptr, "OSSL_LIB_CTX_set0_default");
  return previous;
}

const EVP_CIPHER* fetch_builtin(const char* name) {
  const EVP_CIPHER* const cipher = EVP_CIPHER_fetch(builtin_library(), name, nullptr);
  check_openssl(cipher != nullptr, "EVP_CIPHER_fetch");
  return cipher;
}

}  // namespace

const EVP_CIPHER* builtin_ctr(std::size_t key_bytes) {
  static const std::array ciphers{fetch_builtin("AES-128-CTR"), fetch_builtin("AES-192-CTR"),
                                  fetch_builtin("AES-256-CTR")};
  return ciphers.at(key_bytes / 8 - 2);
}

CtrStream::CtrStream(std::size_t key_bytes, const ProviderSettings& settings) : settings_(settings) {
  check_openssl(builtin_ != nullptr, "EVP_CIPHER_CTX_new");
  check_openssl(EVP_CipherInit_ex2(builtin_.get(), builtin_ctr(key_bytes), nullptr, nullptr, 1, nullptr) == 1,
                "EVP_CipherInit");
}

CtrStream::CtrStream(const CtrStream& other)
    : settings_(other.settings_), key_(other.key_), first_iv_(other.first_iv_) {
  check_openssl(builtin_ != nullptr, "EVP_CIPHER_CTX_new");
  check_openssl(EVP_CIPHER_CTX_copy(builtin_.get(), other.builtin_.get()) == 1, "EVP_CIPHER_CTX_copy");
}

void CtrStream::start(bool encrypting, std::optional<ConstBytes> key, std::optional<ConstBytes> iv,
                      const OSSL_PARAM* parameters) {
  if (key && std::ssize(*key) != EVP_CIPHER_CTX_get_key_length(builtin_.get()))
    throw Error(ExitCode::usage, "the key has the wrong length");
  if (iv && iv->size() != block_bytes) throw Error(ExitCode::usage, "the IV has the wrong length");
  check_openssl(EVP_CipherInit_ex2(builtin_.get(), nullptr, key ? key->data() : nullptr,
                                   iv ? iv->data() : nullptr, encrypting ? 1 : 0, parameters) == 1,
                "EVP_CipherInit");
  if (key) key_ = Key(*key);
  if (iv) std::ranges::copy(*iv, first_iv_.begin());
}

void CtrStream::update(ConstBytes input, Bytes output) {
  if (key_.size() == 0) throw Error(ExitCode::usage, "no key has been set");
  if (input.size() < settings_.threshold_bytes || !has_gpu())
    return update_cipher(builtin_.get(), input, output);

  const int used = EVP_CIPHER_CTX_get_num(builtin_.get());  // bytes of the current block
  check_openssl(used >= 0, "EVP_CIPHER_CTX_get_num");
  const std::size_t head = (block_bytes - narrow<std::size_t>(used)) % block_bytes;
  const std::size_t body = (input.size() - head) / block_bytes * block_bytes;
  update_cipher(builtin_.get(), input.first(head), output);
  update_on_gpu(input.subspan(head, body), output.subspan(head));
  update_cipher(builtin_.get(), input.subspan(head + body), output.subspan(head + body));
}

// update_on_gpu advances OpenSSL's cipher by giving it a new IV. OpenSSL would report that one as the
// original IV, so the answer is replaced with the true original.
void CtrStream::get(OSSL_PARAM* parameters) {
  check_openssl(EVP_CIPHER_CTX_get_params(builtin_.get(), parameters) == 1, "EVP_CIPHER_CTX_get_params");
  OSSL_PARAM* const iv = OSSL_PARAM_locate(parameters, OSSL_CIPHER_PARAM_IV);
  if (iv == nullptr) return;
  const auto set_iv =
      iv->data_type == OSSL_PARAM_OCTET_PTR ? OSSL_PARAM_set_octet_ptr : OSSL_PARAM_set_octet_string;
  check_openssl(set_iv(iv, first_iv_.data(), first_iv_.size()) == 1, "OSSL_PARAM_set");
}

void CtrStream::set(const OSSL_PARAM* parameters) {
  check_openssl(EVP_CIPHER_CTX_set_params(builtin_.get(), parameters) == 1, "EVP_CIPHER_CTX_set_params");
}

// Makes the engine at the first call. Having no GPU is an error only if the settings require one, but a GPU
// that is present and fails is always an error.
bool CtrStream::has_gpu() {
  if (gpu_ || gpu_is_absent_) return !gpu_is_absent_;
  gpu_is_absent_ = !settings_.requires_gpu && list_gpus().gpus.empty();
  if (gpu_is_absent_) return false;
  const LibraryScope scope = enter_builtin_library();
  gpu_ = make_library_engine(current_gpu());
  return true;
}

void CtrStream::update_on_gpu(ConstBytes input, Bytes output) {
  Task task{.cipher = {.mode = Mode::ctr, .key = key_}, .input_bytes = input.size()};
  check_openssl(EVP_CIPHER_CTX_get_updated_iv(builtin_.get(), task.cipher.iv.data(), block_bytes) == 1,
                "EVP_CIPHER_CTX_get_updated_iv");
  const Block next = iv_of_unit(task.cipher, task.units());
  check_openssl(EVP_CipherInit_ex2(builtin_.get(), nullptr, nullptr, next.data(), -1, nullptr) == 1,
                "EVP_CipherInit");
  const LibraryScope scope = enter_builtin_library();
  run_in_fragments(*gpu_, CallBuffers{input.data(), output.data(), {}}.submission_for(task));
}

}  // namespace aes_cluster
