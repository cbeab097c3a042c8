#include "harness/oracles.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hdf5.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <fstream>
#include <memory>
#include <numeric>
#include <stdexcept>

namespace aes_cluster::test {
namespace {

constexpr std::string_view reference_salt = "twenty-four bytes of it.";

unsigned char* unsigned_bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

// Key (32), base nonce (12) and commitment (32): two blocks of HKDF-Expand.
std::string derived_secrets() {
  std::string key(32, '\0');
  std::iota(key.begin(), key.end(), '\0');
  const std::string info =
      std::string("c2sp.org/chunked-encryption@v1+AEAD_AES_256_GCM") + '\0' + std::string(reference_salt);
  std::string secrets;
  for (const char counter : {'\1', '\2'}) {
    std::string message = secrets + info + counter;
    std::string block(64, '\0');
    HMAC(EVP_sha512(), key.data(), 32, unsigned_bytes(message), message.size(), unsigned_bytes(block),
         nullptr);
    secrets += block;
  }
  return secrets.substr(0, 76);
}

class Hdf5Id {
 public:
  Hdf5Id(hid_t id, const std::string& name) : id_(id) {
    if (id < 0) throw std::runtime_error("the timing log: cannot open " + name);
  }
  Hdf5Id(const Hdf5Id&) = delete;
  Hdf5Id& operator=(const Hdf5Id&) = delete;
  ~Hdf5Id() { H5Idec_ref(id_); }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

// A dataset, or one column of a table.
std::vector<double> read_numbers(hid_t file, const std::string& name, const char* column = nullptr) {
  const Hdf5Id dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT), name);
  const Hdf5Id space(H5Dget_space(dataset), name);
  const Hdf5Id type(column != nullptr ? H5Tcreate(H5T_COMPOUND, sizeof(double)) : H5Tcopy(H5T_NATIVE_DOUBLE),
                    name);
  if (column != nullptr) H5Tinsert(type, column, 0, H5T_NATIVE_DOUBLE);
  std::vector<double> values(static_cast<std::size_t>(H5Sget_simple_extent_npoints(space)), -1);
  if (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) < 0) {
    throw std::runtime_error("the timing log: cannot read " + name);
  }
  return values;
}

}  // namespace

std::string reference_header() { return std::string(reference_salt) + derived_secrets().substr(44); }

std::string reference_chunk(std::uint64_t index, const std::string& plaintext) {
  std::string secrets = derived_secrets();
  unsigned char* const nonce = unsigned_bytes(secrets) + 32;
  for (int byte = 0; byte < 8; ++byte) nonce[11 - byte] ^= static_cast<unsigned char>(index >> (8 * byte));

  std::string sealed = plaintext + std::string(16, '\0');
  unsigned char* const tag = unsigned_bytes(sealed) + plaintext.size();
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> gcm(EVP_CIPHER_CTX_new(),
                                                                       EVP_CIPHER_CTX_free);
  int length = static_cast<int>(plaintext.size());
  EVP_EncryptInit(gcm.get(), EVP_aes_256_gcm(), unsigned_bytes(secrets), nonce);
  EVP_EncryptUpdate(gcm.get(), unsigned_bytes(sealed), &length, unsigned_bytes(sealed), length);
  EVP_EncryptFinal_ex(gcm.get(), tag, &length);
  EVP_CIPHER_CTX_ctrl(gcm.get(), EVP_CTRL_GCM_GET_TAG, 16, tag);
  return sealed;
}

std::string to_hex(const std::string& bytes) {
  return fmt::format("{:02x}", fmt::join(std::vector<std::uint8_t>(bytes.begin(), bytes.end()), ""));
}

std::uint64_t total_of(const std::filesystem::path& tally) {
  std::ifstream numbers(tally);
  std::uint64_t total = 0;
  for (std::uint64_t number = 0; numbers >> number;) total += number;
  return total;
}

TimingLog::TimingLog(const std::filesystem::path& path) {
  const Hdf5Id file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), path);
  const H5A_operator2_t keep = [](hid_t root, const char* name, const H5A_info_t* /*info*/,
                                  void* self) -> herr_t {
    TimingLog& log = *static_cast<TimingLog*>(self);
    const Hdf5Id attribute(H5Aopen(root, name, H5P_DEFAULT), name);
    const Hdf5Id type(H5Aget_type(attribute), name);
    if (H5Tget_class(type) != H5T_STRING) return H5Aread(attribute, H5T_NATIVE_DOUBLE, &log.attributes[name]);
    char* text = nullptr;
    if (H5Aread(attribute, type, static_cast<void*>(&text)) < 0) return -1;
    log.texts[name] = text;
    return H5free_memory(text);
  };
  if (H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, keep, this) < 0)
    throw std::runtime_error("the timing log: cannot read its attributes");
  for (const char* name : {"setup", "read", "scatter", "h2d", "cipher", "d2h", "gather", "write", "sync",
                           "wait", "compress", "expand"}) {
    phases[name] = read_numbers(file, std::string("/phases/") + name);
  }
  rank_bytes = read_numbers(file, "/ranks", "bytes");
  rank_cpu_seconds = read_numbers(file, "/ranks", "cpu_seconds");
  event_ranks = read_numbers(file, "/events", "rank");
  event_starts = read_numbers(file, "/events", "start");
  event_ends = read_numbers(file, "/events", "end");
  event_threads = read_numbers(file, "/events", "thread");
  event_streams = read_numbers(file, "/events", "stream");
}

}  // namespace aes_cluster::test
