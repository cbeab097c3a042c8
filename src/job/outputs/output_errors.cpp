#include <fmt/core.h>

#include "job/outputs/output.hpp"

namespace aes_cluster {

Error difference_error(std::string_view input, std::string_view original, std::uint64_t at) {
  return {ErrorKind::differs, input, fmt::format("differs from {} at byte {}", original, at),
          "keep the original; check that these two belong together"};
}

Error read_back_error(std::string_view output) {
  return {ErrorKind::differs, output, "what was read back from the storage differs from what should be there",
          "keep the original, and have the storage and this node checked"};
}

}  // namespace aes_cluster
