#pragma once

// One file of a checkpoint, which any process that shares the folder may write. That process is given a
// *ticket*: the place of the file, and the key of that one message, sealed to a key pair of its own. So a
// ticket may cross any network, and nobody but the checkpoint's writer holds the checkpoint's key.

#include "api/file_lanes.hpp"
#include "keys/hpke.hpp"
#include "message/partial_output.hpp"

namespace aes_cluster {

// For the writer of a new message, who has this public key.
std::string make_ticket(std::string_view public_key, const PartialOutput& place, const Message& message);

class ShardWriter {
 public:
  [[nodiscard]] const std::string& public_key() const { return public_key_; }

  // Writes pieces that lie end to end, and makes them durable if the ticket says so. A second call fails,
  // whatever became of the first, since it could seal other bytes under the same nonces.
  void write(const std::string& ticket, std::vector<Piece<ConstBytes>> pieces, CallerStream stream,
             const ShouldStop& should_stop);

 private:
  HpkeKeyPair keys_ = HpkeKeyPair::generate();
  std::string public_key_ = keys_.public_key();
};

}  // namespace aes_cluster
