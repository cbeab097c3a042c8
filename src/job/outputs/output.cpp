#include "job/outputs/output.hpp"

#include "job/outputs/encrypted_tree_output.hpp"

namespace aes_cluster {
namespace {

// One that cannot be examined is left to the comparison of files, which says why.
bool is_pipe(const Path& path) {
  std::error_code unreachable;
  return is_standard(path) || std::filesystem::is_fifo(path, unreachable) ||
         std::filesystem::is_socket(path, unreachable);
}

std::unique_ptr<Output> make_comparison(bool tree, const OutputContext& context) {
  const Path& original = context.spec.input.against;
  if (original.empty()) return std::make_unique<Output>();
  if (tree) return make_tree_comparison(context);
  return is_pipe(original) ? make_pipe_comparison(context) : make_file_comparison(context);
}

}  // namespace

// A new kind of output is registered here. Only rank 0 reads a pipe, and for the other ranks any kind will
// do.
std::unique_ptr<Output> make_output(InputKind input, const OutputContext& context) {
  const JobSpec& spec = context.spec;
  const bool tree = has_many_items(input);
  if (spec.operation == Operation::verify) {
    std::unique_ptr<Output> comparison = make_comparison(tree, context);
    if (input != InputKind::pipe || spec.plaintext_checksums.empty()) return comparison;
    return make_digesting_output(std::move(comparison));
  }
  if (tree && spec.output.updates) return make_updated_tree_output(context);
  if (tree && writes_ciphertext(spec.operation)) return std::make_unique<EncryptedTreeOutput>(context);
  if (tree) return make_plain_tree_output(context);
  if (is_standard(spec.output.path)) return make_stream_output(context);
  return spec.output.split_bytes != 0 ? make_parts_output(context) : make_file_output(context);
}

}  // namespace aes_cluster
