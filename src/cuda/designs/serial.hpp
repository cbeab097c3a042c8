#pragma once

#include "format/task.hpp"

namespace aes_cluster::designs {

// The papers' CPU baseline: T-table AES on the calling thread, without the processor's AES instructions.
// Takes a task in counter mode or AES-ECB.
void run_serial_tables(const Task& task, ConstBytes input, Bytes output);

}  // namespace aes_cluster::designs
