#pragma once

#include "core/trace.hpp"
#include "engine/engine.hpp"

namespace aes_cluster {

// Does a task with OpenSSL on the calling thread. The buffers are as for a Submission, and the result is as
// from Pending::collect. This is also the reference that the GPU is checked against.
RangeSet run_on_cpu(const Task& task, ConstBytes input, Bytes output);

// Runs each task on the thread that submits it, while the bytes just read are still in that core's cache.
std::unique_ptr<Engine> make_cpu_engine(Trace& trace);
// The same, recording nothing.
std::unique_ptr<Engine> make_cpu_engine();

}  // namespace aes_cluster
