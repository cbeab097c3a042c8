// Which kind of input a path is. A new kind is registered here.

#include "job/inputs/input.hpp"

#include "format/encrypted_tree.hpp"
#include "job/inputs/file_input.hpp"
#include "job/inputs/plain_tree_input.hpp"

namespace aes_cluster {
namespace {

void check_suits_a_tree(const JobSpec& spec) {
  const auto refuse_if = [&](bool given, const std::string& cause, const char* hint) {
    if (given) throw Error(ErrorKind::usage, spec.input.path.native(), "is a directory, and " + cause, hint);
  };
  const char* const one_file = "name one of its files; each decrypts alone";
  const char* const use_pack =
      spec.operation == Operation::encrypt ? "add --pack, which makes one tar of the tree" : one_file;
  refuse_if(spec.format.kind == FormatKind::raw, "--format raw would use one IV for all its files",
            "use the default format");
  refuse_if(spec.output.split_bytes != 0, "--split takes one file", use_pack);
  refuse_if(is_standard(spec.output.path), "standard output takes one file", use_pack);
  refuse_if(is_standard(spec.input.against), "--against - takes one file", "name the original folder");
  refuse_if(spec.input.range.has_value(), "--range takes one file", one_file);
}

bool is_folder(const Path& path) {
  std::error_code unreachable;  // then whoever opens it says why
  return !is_standard(path) && std::filesystem::is_directory(path, unreachable);
}

bool wants_the_tree_in_a_pack(const JobSpec& spec) {
  if (spec.operation != Operation::verify || spec.format.kind == FormatKind::raw) return spec.input.unpacks;
  return is_folder(spec.input.against) || !spec.input.files_from.empty();
}

}  // namespace

InputKind find_input_kind(const JobSpec& spec) {
  const Path& path = spec.input.path;
  const auto refuse = [&](const char* cause, const char* hint) {
    throw Error(ErrorKind::usage, path.native(), cause, hint);
  };
  const auto status = is_standard(path) ? std::nullopt : status_of(path);
  const bool is_pipe =
      is_standard(path) || (status && !S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode));
  const bool in_folder = status && S_ISDIR(status->st_mode);
  if (spec.input.packs || spec.output.updates) {
    if (is_pipe || (status && !in_folder))
      refuse(spec.input.packs ? "--pack needs a directory tree as the input"
                              : "--update needs a directory tree as the input",
             "name one");
    if (spec.input.packs) return InputKind::tree_to_pack;
  }
  if (in_folder && (spec.operation == Operation::encrypt || !holds_parts(path))) {
    check_suits_a_tree(spec);
    return InputKind::tree;
  }
  if (wants_the_tree_in_a_pack(spec)) {
    if (is_pipe)
      refuse("a pack's files cannot be picked out of a pipe",
             "save it to a file first, or pipe decrypt --output - into tar");
    if (is_standard(spec.input.against)) refuse("--against - takes one file", "name the original folder");
    return InputKind::pack;
  }
  if (!spec.input.files_from.empty())
    refuse("--files-from needs a directory tree as the input",
           spec.operation == Operation::decrypt ? "name one, or add --unpack if this is a pack" : "name one");
  return in_folder ? InputKind::parts : is_pipe ? InputKind::pipe : InputKind::file;
}

std::unique_ptr<Input> make_input(InputKind kind, const JobSpec& spec, const Supervisor& supervisor) {
  if (kind == InputKind::file) return std::make_unique<FileInput>(spec.input, spec.operation, "the input");
  if (kind == InputKind::parts) return make_parts_input(spec);
  if (kind == InputKind::pipe) return make_pipe_input(spec, supervisor);
  if (kind == InputKind::tree_to_pack) return make_packing_input(spec);
  if (kind == InputKind::pack) return make_pack_input(spec);
  if (spec.operation == Operation::encrypt)
    return std::make_unique<PlainTreeInput>(spec.input, spec.key_file);
  return make_encrypted_tree_input(spec);
}

}  // namespace aes_cluster
