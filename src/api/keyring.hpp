#pragma once

#include <set>

#include "api/dispatcher.hpp"
#include "format/format.hpp"

namespace aes_cluster {

// What a key handle holds: the key, the GPU engines that keep a copy of it, and the header of every message
// that it has sealed or opened. Thread-safe.
class Keyring {
 public:
  explicit Keyring(const Key& key) : key_(key) {}

  // For sealing, these refuse a header that this key has met before, since that would reuse its nonces.
  Message begin(std::string context);
  Message join(std::string context, std::string header, Direction direction);

  [[nodiscard]] const Key& key() const { return key_; }
  Dispatcher& dispatcher() { return dispatcher_; }

 private:
  Message remember(Message message);

  Key key_;
  Dispatcher dispatcher_;
  std::mutex mutex_;
  std::set<std::string> sealed_headers_;
};

}  // namespace aes_cluster
