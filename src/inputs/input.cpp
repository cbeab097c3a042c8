#include "inputs/input.hpp"

#include <fmt/core.h>

#include "inputs/plain_tree_input.hpp"

namespace aes_cluster {

// A new kind of input is registered here.
std::unique_ptr<Input> make_input(InputKind kind, const InputRequest& request) {
  if (kind == InputKind::pipe) return make_pipe_input(request);
  if (kind == InputKind::plain_file) return make_plain_file_input(request);
  if (kind == InputKind::plain_tree) return std::make_unique<PlainTreeInput>(request);
  if (kind == InputKind::tree_to_pack) return make_packing_input(request);
  if (kind == InputKind::message) return make_archive_input(Shape::message, request);
  return make_archive_input(kind == InputKind::pack ? Shape::pack : Shape::encrypted_tree, request);
}

void warn_if_encrypted_already(std::string_view name, std::string_view start, const Format& format,
                               Console& console) {
  if (!format.recognises(start)) return;
  console.warn(
      fmt::format("warning: {}: is already encrypted with this key, and will be encrypted a second time; "
                  "to get its contents back, use aes_cluster decrypt",
                  name));
}

}  // namespace aes_cluster
