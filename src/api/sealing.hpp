#pragma once

// Seals a caller's buffers as one message, each on the device that holds it.

#include "api/file_lanes.hpp"
#include "envelope/key_chooser.hpp"
#include "io/stores.hpp"

namespace aes_cluster {

// A message, and where its ciphertext goes.
struct SealedOutput {
  const Plan& plan;
  Writer& writer;
  Forecast forecast;
  bool in_order;  // the writer takes its bytes only from the first to the last
  const std::string& name;
  const ShouldStop& should_stop;
};

void seal_chunks(const Pieces<ConstBytes>& pieces, int device, const RangeSet& chunks,
                 const SealedOutput& output);

// For pieces that lie end to end and make up the message. It waits for the work on `stream` first.
void seal_all(std::vector<Piece<ConstBytes>> given, CallerStream stream, const SealedOutput& output);

// The key of a new output.
OutputKey key_to_write(const FileSettings& settings, Console& console);

// How a call writes a file of this size.
Stores stores_for_a_call(bool durable, std::uint64_t bytes);

}  // namespace aes_cluster
