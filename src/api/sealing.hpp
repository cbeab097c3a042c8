#pragma once

// Seals a caller's buffers as one message, each on the device that holds it.

#include "api/file_lanes.hpp"
#include "envelope/key_chooser.hpp"
#include "message/message_writer.hpp"

namespace aes_cluster {

// A new message, and where its ciphertext goes.
struct SealedOutput {
  Message message;
  std::unique_ptr<Writer> writer;
  std::string name;
  ShouldStop should_stop;
  Forecast forecast{};
  bool in_order = false;  // the writer takes its bytes only from the first to the last
};

// Creates `file`, which lies at `place` and must outlive the result, and writes the message's header to it.
SealedOutput begin_file(MessageWriter& file, const PartialOutput& place, const Message& message,
                        const ShouldStop& should_stop);

void seal_chunks(const Pieces<ConstBytes>& pieces, int device, const RangeSet& chunks,
                 const SealedOutput& output);

// For pieces that lie end to end and make up the message. It waits for the work on `stream` first.
void seal_all(std::vector<Piece<ConstBytes>> given, CallerStream stream, const SealedOutput& output);

// The key of a new output.
OutputKey key_to_write(const FileSettings& settings, Console& console);

}  // namespace aes_cluster
