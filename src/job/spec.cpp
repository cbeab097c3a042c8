#include "job/spec.hpp"

namespace aes_cluster {

std::optional<Path> decrypted_name(Path input, bool unpacks) {
  if (!input.has_filename()) input = input.parent_path();
  if (input.extension() == ".parts") input.replace_extension();
  if (input.extension() != ".enc") return std::nullopt;
  input.replace_extension();
  if (unpacks && input.extension() == ".tar") input.replace_extension();
  return is_standard(input) ? "." / input : input;
}

}  // namespace aes_cluster
