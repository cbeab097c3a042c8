#include "cuda/device_keys.hpp"

#include "keys/derive.hpp"

namespace aes_cluster {
namespace {

using kernels::KeyMaterial;

// An empty one stands for none, and so equals nothing.
bool same_key(ConstBytes a, ConstBytes b) { return !a.empty() && equal_secrets(a, b); }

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
