#pragma once

#include "api/checkpoint_shard.hpp"
#include "envelope/claim.hpp"

namespace aes_cluster {

// Writes a checkpoint of torch.distributed: an encrypted tree whose files come from many processes. It gets
// its name only when it is whole. If this is destroyed before that, it leaves nothing.
class CheckpointWriter {
 public:
  // With `force` among the settings, it replaces an earlier checkpoint, but no other folder.
  explicit CheckpointWriter(FileSettings settings);
  CheckpointWriter(const CheckpointWriter&) = delete;
  CheckpointWriter& operator=(const CheckpointWriter&) = delete;

  // Adds a file, and returns the ticket for the ShardWriter that has this public key.
  std::string add_file(const std::string& name, std::string_view public_key);
  // When all are written. `sizes` has the size of each one's plaintext, in the order in which they were
  // added.
  void publish(const std::vector<std::uint64_t>& sizes);

 private:
  [[nodiscard]] PartialOutput place_of(const Entry& file) const;

  FileSettings settings_;
  Console console_;
  Claim claim_;
  OutputKey key_;
  Manifest manifest_;
};

}  // namespace aes_cluster
