#pragma once

#include "message/message_data.hpp"

namespace aes_cluster {

// As a MessageData is made, for a message that is compressed.
std::unique_ptr<MessageData> make_compressed_data(StoredMessage& stored, const Plan& sealed,
                                                  const Reading& reading);

}  // namespace aes_cluster
