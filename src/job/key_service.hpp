#pragma once

// Under --per-node, each node's job gets its keys from rank 0, in sealed messages.

#include <thread>

#include "envelope/key_holder.hpp"
#include "mpi/communicator.hpp"

namespace aes_cluster {

// On rank 0: answers the other ranks from a thread of its own, for as long as it lasts.
class KeyService {
 public:
  KeyService(Communicator& world, KeyHolder& keys)
      : world_(world), keys_(keys), thread_([this](const std::stop_token& stop) { serve(stop); }) {}

 private:
  void serve(const std::stop_token& stop);
  void answer(int rank);

  Communicator& world_;
  KeyHolder& keys_;
  std::jthread thread_;
};

// On any other rank. It throws what rank 0's holder throws.
std::unique_ptr<KeyHolder> make_remote_keys(Communicator& world);

}  // namespace aes_cluster
