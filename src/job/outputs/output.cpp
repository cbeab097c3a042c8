#include "job/outputs/output.hpp"

namespace aes_cluster {

// A new kind of output is registered here.
std::unique_ptr<Output> make_output(InputKind input, const OutputContext& context) {
  const JobSpec& spec = context.spec;
  const bool tree = input == InputKind::tree;
  if (spec.operation == Operation::verify) {
    if (spec.input.against.empty()) return std::make_unique<Output>();
    return tree ? make_tree_comparison(context) : make_file_comparison(context);
  }
  if (tree)
    return spec.operation == Operation::encrypt ? make_encrypted_tree_output(context)
                                                : make_plain_tree_output(context);
  if (is_standard(spec.output.path)) return make_stream_output(context);
  return spec.output.split_bytes != 0 ? make_parts_output(context) : make_file_output(context);
}

}  // namespace aes_cluster
