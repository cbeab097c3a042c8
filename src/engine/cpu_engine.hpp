#pragma once

#include "core/trace.hpp"
#include "engine/engine.hpp"
#include "format/format.hpp"

namespace aes_cluster {

// Does a task with OpenSSL on the calling thread. The buffers are as for a Submission, and the result is as
// from Pending::collect. This is also the reference that the GPU is checked against.
RangeSet run_on_cpu(const Task& task, ConstBytes input, Bytes output);

// For a short message that is held whole in memory. The second returns false, unless `sealed` is authentic
// and fills `plaintext` exactly.
std::string seal_whole(const Format& format, ConstBytes plaintext);
[[nodiscard]] bool open_whole(const Format& format, std::string_view sealed, Bytes plaintext);

// Runs each task on the thread that submits it, while the bytes just read are still in that core's cache.
std::unique_ptr<Engine> make_cpu_engine(Trace* trace = nullptr);

}  // namespace aes_cluster
