#pragma once

#include <sys/types.h>

namespace aes_cluster {

// Makes the process fit to hold keys and plaintext. Returns the mode that the user's umask gives an
// ordinary file.
mode_t secure_process();

// srun copies its input to every task, and stalls on one that leaves it unread.
void discard_standard_input();

// The part of secure_process that keeps new files from taking the numbers of closed standard ones.
void occupy_standard_descriptors();

}  // namespace aes_cluster
