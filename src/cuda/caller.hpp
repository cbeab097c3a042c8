#pragma once

// What belongs to a caller of the library: its memory, its streams and its thread's current GPU. A build
// without CUDA has these functions too, and finds that all memory is pageable.

#include "engine/submission.hpp"

namespace aes_cluster {

// Never loads or starts the driver. Pageable memory is Kind::host.
Residence residence_of(const void* pointer);

template <class Span>
Located<Span> located(Span bytes) {
  return {bytes, residence_of(bytes.data())};
}

// The calling thread's GPU. Loads the driver.
int current_gpu();

void wait_for_caller(CallerStream stream);

}  // namespace aes_cluster
