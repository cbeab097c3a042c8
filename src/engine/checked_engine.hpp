#pragma once

#include "engine/engine.hpp"

namespace aes_cluster {

// A tag covers the ciphertext, so an engine with a wrong keystream would write garbage that verifies.
// This puts `engine` through known-answer tests at once, then compares one random chunk of each task with
// what OpenSSL makes of the same input. A chunk that fails to open is tried by OpenSSL too, so that a faulty
// engine is not mistaken for a damaged file. Any difference is an Error.
//
// The engine must take tasks of known_answer_bytes. Only what `mode` needs is tested.
std::unique_ptr<Engine> checked_against_openssl(std::unique_ptr<Engine> engine, Mode mode = Mode::seal);

// A chunk's worth of a task's units, counted from its first.
Range random_sample(const Task& task);

// Whether OpenSSL makes this output of a task's input, and finds the same of its chunks damaged.
bool matches_openssl(const Task& task, ConstBytes input, ConstBytes output, const RangeSet& damaged);

constexpr std::uint64_t known_answer_bytes = 2 * sealed_chunk_bytes;

}  // namespace aes_cluster
