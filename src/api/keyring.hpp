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

  // These two refuse a header that this key has met before, since sealing under it again would reuse its
  // nonces.
  Message begin_sealing(std::string_view context);
  Message join_sealing(std::string_view context, std::string header);

  [[nodiscard]] Message begin_opening(std::string_view context, std::string header);

  [[nodiscard]] const Key& key() const { return key_; }
  Dispatcher& dispatcher() { return dispatcher_; }

 private:
  [[nodiscard]] Message join(std::string_view context, std::string header, Direction direction) const;
  [[nodiscard]] std::unique_ptr<Format> format_for(std::string_view context) const;
  Message first_use_of(Message message);

  Key key_;
  Dispatcher dispatcher_;
  std::mutex mutex_;
  std::set<std::string> sealed_headers_;
};

}  // namespace aes_cluster
