#pragma once

#include "message/item_reader.hpp"

namespace aes_cluster {

// Whether the storage could not give some bytes, as at a bad sector, so that others may yet be read.
bool is_unreadable(const Error& error);

using UnreadableNote = std::function<void(std::uint64_t chunk, const Error& cause)>;

// Wraps a reader of stored chunks, so that a chunk which cannot be read costs no other. That chunk reads as
// zeros, and so fails authentication like any damaged one. Any `note` hears of it, on the thread that reads.
std::unique_ptr<ItemReader> read_past_unreadable_chunks(std::unique_ptr<ItemReader> reader,
                                                        UnreadableNote note = {});

}  // namespace aes_cluster
