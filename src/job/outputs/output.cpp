#include "job/outputs/output.hpp"

#include <fmt/core.h>

namespace aes_cluster {
namespace {

// One that cannot be examined is left to the comparison of files, which says why.
bool is_pipe(const Path& path) {
  std::error_code unreachable;
  return is_standard(path) || std::filesystem::is_fifo(path, unreachable) ||
         std::filesystem::is_socket(path, unreachable);
}

}  // namespace

Error difference_error(std::string_view input, std::string_view original, std::uint64_t at) {
  return {ErrorKind::differs, input, fmt::format("differs from {} at byte {}", original, at),
          "keep the original; check that these two belong together"};
}

Error read_back_error(std::string_view output) {
  return {ErrorKind::differs, output, "what was read back from the storage differs from what should be there",
          "keep the original, and have the storage and this node checked"};
}

// A new kind of output is registered here. Only rank 0 reads a pipe, and for the other ranks any kind will
// do.
std::unique_ptr<Output> make_output(InputKind input, const OutputContext& context) {
  const JobSpec& spec = context.spec;
  const bool tree = input == InputKind::tree;
  if (spec.operation == Operation::verify) {
    if (spec.input.against.empty()) return std::make_unique<Output>();
    if (tree) return make_tree_comparison(context);
    return is_pipe(spec.input.against) ? make_pipe_comparison(context) : make_file_comparison(context);
  }
  if (tree)
    return writes_ciphertext(spec.operation) ? make_encrypted_tree_output(context)
                                             : make_plain_tree_output(context);
  if (is_standard(spec.output.path)) return make_stream_output(context);
  return spec.output.split_bytes != 0 ? make_parts_output(context) : make_file_output(context);
}

}  // namespace aes_cluster
