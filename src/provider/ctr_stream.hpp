#pragma once

#include <openssl/evp.h>

#include "engine/engine.hpp"
#include "provider/settings.hpp"

namespace aes_cluster {

// OpenSSL's own AES-CTR for a key of this size. It comes from a library context that has no other provider.
const EVP_CIPHER* builtin_ctr(std::size_t key_bytes);

// One EVP_CIPHER_CTX of the provider. OpenSSL's own cipher keeps the position in the keystream and does
// everything but the whole blocks of a large update, which the GPU does.
class CtrStream {
 public:
  CtrStream(std::size_t key_bytes, const ProviderSettings& settings);
  CtrStream(const CtrStream& other);
  CtrStream& operator=(const CtrStream&) = delete;

  // An absent key or IV leaves that one as it was.
  void start(bool encrypting, std::optional<ConstBytes> key, std::optional<ConstBytes> iv,
             const OSSL_PARAM* parameters);
  void update(ConstBytes input, Bytes output);

  void get(OSSL_PARAM* parameters);
  void set(const OSSL_PARAM* parameters);

 private:
  [[nodiscard]] bool has_gpu();
  void update_on_gpu(ConstBytes input, Bytes output);

  ProviderSettings settings_;
  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> builtin_{EVP_CIPHER_CTX_new(),
                                                                           EVP_CIPHER_CTX_free};
  Key key_;
  Block first_iv_{};
  std::unique_ptr<Engine> gpu_;  // made at the first large update
  bool gpu_is_absent_ = false;
};

}  // namespace aes_cluster
