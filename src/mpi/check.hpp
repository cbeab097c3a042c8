#pragma once

#include <mpi.h>

#include <array>
#include <mutex>
#include <string>

#include "core/error.hpp"

namespace aes_cluster {

// Any thread's poll moves all of a rank's messages, so they take turns instead of contending inside MPI.
inline std::mutex mpi_turn;

struct MpiGroup {
  MPI_Comm handle = MPI_COMM_WORLD;
};

inline std::string mpi_reason(int result) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  return MPI_Error_string(result, text.data(), &length) == MPI_SUCCESS ? text.data()
                                                                       : "error " + std::to_string(result);
}

inline void check_mpi(int result, const char* call) {
  if (result == MPI_SUCCESS) return;
  throw Error(ExitCode::failure, std::string(call) + " failed: " + mpi_reason(result),
              "check the cluster's network and its MPI installation");
}

}  // namespace aes_cluster
