// The functions that OpenSSL calls; see provider-base(7) and provider-cipher(7).

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/params.h>

#include "core/error.hpp"
#include "provider/ctr_stream.hpp"

namespace aes_cluster {
namespace {

// Returns 1 if the action succeeds. If it throws, puts the reason on OpenSSL's error queue and returns 0.
template <class Action>
int attempt(const Action& action) noexcept {
  try {
    action();
    return 1;
  } catch (const std::exception& error) {
    ERR_raise_data(ERR_LIB_PROV, ERR_R_OPERATION_FAIL, "aes_cluster: %s", error.what());
    return 0;
  }
}

// The same for an action that returns a pointer. Returns null if it throws.
template <class Action>
auto attempt_pointer(const Action& action) noexcept {
  decltype(action()) result = nullptr;
  attempt([&] { result = action(); });
  return result;
}

CtrStream& stream_of(void* context) { return *static_cast<CtrStream*>(context); }

template <std::size_t KeyBytes>
void* new_stream(void* provider) {
  return attempt_pointer([&] { return new CtrStream(KeyBytes, *static_cast<ProviderSettings*>(provider)); });
}

void* copy_stream(void* context) {
  return attempt_pointer([&] { return new CtrStream(stream_of(context)); });
}

void free_stream(void* context) { delete static_cast<CtrStream*>(context); }

template <bool Encrypting>
int start_stream(void* context, const unsigned char* key, std::size_t key_size, const unsigned char* iv,
                 std::size_t iv_size, const OSSL_PARAM* parameters) {
  const auto if_given = [](const unsigned char* bytes, std::size_t size) {
    return bytes != nullptr ? std::optional(ConstBytes(bytes, size)) : std::nullopt;
  };
  return attempt([&] {
    stream_of(context).start(Encrypting, if_given(key, key_size), if_given(iv, iv_size), parameters);
  });
}

int update_stream(void* context, unsigned char* output, std::size_t* written, std::size_t room,
                  const unsigned char* input, std::size_t size) {
  return attempt([&] {
    if (room < size) throw Error(ExitCode::usage, "the output buffer is too small");
    stream_of(context).update({input, size}, {output, size});
    *written = size;
  });
}

// CTR buffers no input, so there is nothing left to write.
int finish_stream(void* /*context*/, unsigned char* /*output*/, std::size_t* written, std::size_t /*room*/) {
  *written = 0;
  return 1;
}

int get_from_stream(void* context, OSSL_PARAM* parameters) {
  return attempt([&] { stream_of(context).get(parameters); });
}

int set_in_stream(void* context, const OSSL_PARAM* parameters) {
  return attempt([&] { stream_of(context).set(parameters); });
}

template <std::size_t KeyBytes>
int get_from_cipher(OSSL_PARAM* parameters) {
  const EVP_CIPHER* const cipher = attempt_pointer([] { return builtin_ctr(KeyBytes); });
  return cipher != nullptr ? EVP_CIPHER_get_params(const_cast<EVP_CIPHER*>(cipher), parameters) : 0;
}

// Each list of parameters is that of OpenSSL's own cipher.
template <const OSSL_PARAM* (*List)(const EVP_CIPHER*), class... Contexts>
const OSSL_PARAM* builtin_list(Contexts... /*contexts*/) {
  return attempt_pointer([] { return List(builtin_ctr(16)); });
}

template <class Function>
OSSL_DISPATCH entry(int number, Function* function) {
  return {number, reinterpret_cast<void (*)()>(function)};
}

template <std::size_t KeyBytes>
const std::array cipher_functions{
    entry(OSSL_FUNC_CIPHER_NEWCTX, new_stream<KeyBytes>),
    entry(OSSL_FUNC_CIPHER_DUPCTX, copy_stream),
    entry(OSSL_FUNC_CIPHER_FREECTX, free_stream),
    entry(OSSL_FUNC_CIPHER_ENCRYPT_INIT, start_stream<true>),
    entry(OSSL_FUNC_CIPHER_DECRYPT_INIT, start_stream<false>),
    entry(OSSL_FUNC_CIPHER_UPDATE, update_stream),
    entry(OSSL_FUNC_CIPHER_CIPHER, update_stream),
    entry(OSSL_FUNC_CIPHER_FINAL, finish_stream),
    entry(OSSL_FUNC_CIPHER_GET_PARAMS, get_from_cipher<KeyBytes>),
    entry(OSSL_FUNC_CIPHER_GET_CTX_PARAMS, get_from_stream),
    entry(OSSL_FUNC_CIPHER_SET_CTX_PARAMS, set_in_stream),
    entry(OSSL_FUNC_CIPHER_GETTABLE_PARAMS, builtin_list<EVP_CIPHER_gettable_params, void*>),
    entry(OSSL_FUNC_CIPHER_GETTABLE_CTX_PARAMS, builtin_list<EVP_CIPHER_gettable_ctx_params, void*, void*>),
    entry(OSSL_FUNC_CIPHER_SETTABLE_CTX_PARAMS, builtin_list<EVP_CIPHER_settable_ctx_params, void*, void*>),
    OSSL_DISPATCH{}};

const OSSL_ALGORITHM* list_algorithms(void* /*provider*/, int operation, int* no_store) {
  constexpr const char* properties = "provider=aes_cluster";
  constexpr const char* description = "AES-CTR, on the GPU for large updates";
  static const std::array<OSSL_ALGORITHM, 4> ciphers{
      {{"AES-128-CTR", properties, cipher_functions<16>.data(), description},
       {"AES-192-CTR", properties, cipher_functions<24>.data(), description},
       {"AES-256-CTR", properties, cipher_functions<32>.data(), description},
       {}}};
  *no_store = 0;
  return operation == OSSL_OP_CIPHER ? ciphers.data() : nullptr;
}

const OSSL_PARAM* list_provider_parameters(void* /*provider*/) {
  static const std::array<OSSL_PARAM, 5> list{{OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_NAME, nullptr, 0),
                                               OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_VERSION, nullptr, 0),
                                               OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_BUILDINFO, nullptr, 0),
                                               OSSL_PARAM_int(OSSL_PROV_PARAM_STATUS, nullptr),
                                               OSSL_PARAM_END}};
  return list.data();
}

int get_from_provider(void* /*provider*/, OSSL_PARAM* parameters) {
  const auto answer = [&](const char* name, auto set, auto value) {
    OSSL_PARAM* const asked = OSSL_PARAM_locate(parameters, name);
    return asked == nullptr || set(asked, value) == 1;
  };
  return answer(OSSL_PROV_PARAM_NAME, OSSL_PARAM_set_utf8_ptr, "aes_cluster GPU provider") &&
         answer(OSSL_PROV_PARAM_VERSION, OSSL_PARAM_set_utf8_ptr, AES_CLUSTER_VERSION) &&
         answer(OSSL_PROV_PARAM_BUILDINFO, OSSL_PARAM_set_utf8_ptr, AES_CLUSTER_VERSION) &&
         answer(OSSL_PROV_PARAM_STATUS, OSSL_PARAM_set_int, 1);
}

void tear_down(void* provider) { delete static_cast<ProviderSettings*>(provider); }

const std::array provider_functions{entry(OSSL_FUNC_PROVIDER_QUERY_OPERATION, list_algorithms),
                                    entry(OSSL_FUNC_PROVIDER_GETTABLE_PARAMS, list_provider_parameters),
                                    entry(OSSL_FUNC_PROVIDER_GET_PARAMS, get_from_provider),
                                    entry(OSSL_FUNC_PROVIDER_TEARDOWN, tear_down), OSSL_DISPATCH{}};

}  // namespace
}  // namespace aes_cluster

extern "C" int OSSL_provider_init(const OSSL_CORE_HANDLE* /*core*/, const OSSL_DISPATCH* /*core_functions*/,
                                  const OSSL_DISPATCH** functions, void** provider) {
  using namespace aes_cluster;
  *functions = provider_functions.data();
  return attempt([&] { *provider = new ProviderSettings(ProviderSettings::from_environment()); });
}
