// Which kind of input a path is. A new kind is registered here.

#include "job/inputs/input.hpp"

#include "format/encrypted_tree.hpp"
#include "job/inputs/file_input.hpp"

namespace aes_cluster {
namespace {

void check_suits_a_tree(const JobSpec& spec) {
  const auto refuse_if = [&](bool given, const std::string& cause, const char* hint) {
    if (given) throw Error(ErrorKind::usage, spec.input.path.native(), "is a directory, and " + cause, hint);
  };
  const char* const one_file = "name one of its files; each decrypts alone";
  const char* const use_tar =
      spec.operation == Operation::encrypt ? "pipe it through tar to --input -, and give --output" : one_file;
  refuse_if(spec.format.kind == FormatKind::raw, "--format raw would use one IV for all its files",
            "use the default format");
  refuse_if(spec.output.split_bytes != 0, "--split takes one file", use_tar);
  refuse_if(is_standard(spec.output.path), "standard output takes one file", use_tar);
  refuse_if(is_standard(spec.input.against), "--against - takes one file", "name the original folder");
  refuse_if(spec.input.range || spec.input.salvage, "--range and --salvage take one file", one_file);
}

}  // namespace

InputKind find_input_kind(const JobSpec& spec) {
  const Path& path = spec.input.path;
  const auto status = is_standard(path) ? std::nullopt : status_of(path);
  const bool is_folder = status && S_ISDIR(status->st_mode);
  if (is_folder && (spec.operation == Operation::encrypt || !holds_parts(path))) {
    check_suits_a_tree(spec);
    return InputKind::tree;
  }
  if (!spec.input.files_from.empty())
    throw Error(ErrorKind::usage, path.native(), "--files-from needs a directory tree as the input",
                "name one");
  if (is_folder) return InputKind::parts;
  return is_standard(path) || (status && !S_ISREG(status->st_mode)) ? InputKind::pipe : InputKind::file;
}

std::unique_ptr<Input> make_input(InputKind kind, const JobSpec& spec, const Supervisor& supervisor) {
  if (kind == InputKind::file) return std::make_unique<FileInput>(spec.input, spec.operation, "the input");
  if (kind == InputKind::parts) return make_parts_input(spec);
  if (kind == InputKind::pipe) return make_pipe_input(spec, supervisor);
  return spec.operation == Operation::encrypt ? make_plain_tree_input(spec) : make_encrypted_tree_input(spec);
}

}  // namespace aes_cluster
