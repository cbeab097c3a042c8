#include "cuda/device_keys.hpp"

namespace aes_cluster {
namespace {

using kernels::KeyMaterial;

// Compares in constant time: the time does not reveal where two keys differ.
bool same_key(ConstBytes a, ConstBytes b) {
  if (a.empty() || a.size() != b.size()) return false;
  int difference = 0;
  for (std::size_t i = 0; i < a.size(); ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

}  // namespace

const KeyMaterial* DeviceKeys::load(const Key& key) {
  if (!same_key(key.bytes(), loaded_.bytes())) {
    loaded_ = Key();
    material_.load([&](KeyMaterial& material) { kernels::derive_key_material(key.bytes(), material); });
    loaded_ = key;
  }
  return material_.get();
}

void DeviceKeys::forget() {
  if (loaded_.size() == 0) return;
  loaded_ = Key();
  material_.load([](KeyMaterial& material) { explicit_bzero(&material, sizeof material); });
}

void DeviceKeys::supply(const Kernel& kernel, const Cipher& cipher, DeviceWork& work) {
  if (!kernel.design) {
    work.keys = load(cipher.key);
    return;
  }
  if (!design_keys_) design_keys_.emplace(stream_);
  if (cipher.mode != design_cipher_.mode || !same_key(cipher.key.bytes(), design_cipher_.key.bytes())) {
    design_cipher_ = {};
    design_keys_->load(cipher);
    design_cipher_ = cipher;
  }
  work.design_keys = design_keys_->places();
}

}  // namespace aes_cluster
