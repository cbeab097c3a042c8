#pragma once

#include "cuda/designs/expanded_key.hpp"
#include "cuda/device_secret.hpp"

namespace aes_cluster::designs {

// Constant memory belongs to the whole program, so each stream's round keys have a slot of it to themselves.
constexpr u32 constant_slots = 192;

// The current GPU's address of the first slot. The others follow it.
u32* address_of_constant_slots();

// Where a kernel finds a key on the GPU.
struct KeyPlaces {
  const ExpandedKey* global = nullptr;
  const u32* spread_boxes = nullptr;
  u32 constant_slot = 0;
};

// Holds one key at a time, in every kind of memory that a design may read it from. The destructor wipes them
// all.
class DesignKeys {
 public:
  // The stream must outlive this.
  explicit DesignKeys(cudaStream_t stream);
  DesignKeys(const DesignKeys&) = delete;
  DesignKeys& operator=(const DesignKeys&) = delete;
  ~DesignKeys();

  // The key is valid for work that is queued on the stream before the next load.
  void load(const Cipher& cipher);
  [[nodiscard]] KeyPlaces places() const;

 private:
  cudaStream_t stream_;
  DeviceSecret<ExpandedKey> key_;
  DeviceBuffer spread_boxes_;
  u32* constant_slots_;
  u32 slot_;  // last, so that nothing can throw once it is taken
};

}  // namespace aes_cluster::designs
