#pragma once

#include "core/error.hpp"
#include "engine/engine.hpp"

namespace aes_cluster {

// The largest input or output of a known-answer test: a whole chunk and a short one.
constexpr std::uint64_t known_answer_bytes = task_buffer_bytes(Mode::seal, 2);

// Returns an engine that does what `engine` does, and throws an Error if it finds a result wrong. Tags cannot
// find that, because they cover the ciphertext: an engine with a wrong keystream writes garbage that
// verifies.
//
// - Each kernel that the engine may choose must pass known-answer tests before this function returns. Only
//   what `mode` needs is tested. The engine must take tasks of known_answer_bytes.
// - One random chunk of every task is compared with what OpenSSL makes of the same input.
// - OpenSSL also tries every chunk that fails to open, so that a faulty engine is not mistaken for a damaged
//   file.
std::unique_ptr<Engine> checked_against_openssl(std::unique_ptr<Engine> engine, Mode mode = Mode::seal);

Error wrong_result_error(std::string_view device, std::string_view where);

}  // namespace aes_cluster
