#include "job/kinds.hpp"

#include "io/publish.hpp"

namespace aes_cluster {
namespace {

void check_suits_a_tree(const JobSpec& spec) {
  const auto refuse_if = [&](bool given, const std::string& cause, const char* hint) {
    if (given) throw Error(ErrorKind::usage, spec.input.path.native(), "is a directory, and " + cause, hint);
  };
  const char* const one_file = "name one of its files; each decrypts alone";
  const char* const use_pack =
      spec.operation == Operation::encrypt ? "add --pack, which makes one tar of the tree" : one_file;
  refuse_if(spec.keys.format.kind == FormatKind::raw, "--format raw would use one IV for all its files",
            "use the default format");
  refuse_if(spec.output.split_bytes != 0, "--split takes one file", use_pack);
  refuse_if(is_standard(spec.output.path), "standard output takes one file", use_pack);
  refuse_if(is_standard(spec.input.against), "--against - takes one file", "name the original folder");
  refuse_if(spec.input.range.has_value(), "--range takes one file", one_file);
}

bool wants_the_tree_in_a_pack(const JobSpec& spec, const Location& original) {
  if (spec.operation != Operation::verify || spec.keys.format.kind == FormatKind::raw)
    return spec.input.unpacks;
  return original.is_folder() || !spec.input.files_from.empty() || spec.input.exclusions.given();
}

InputKind input_kind(const JobSpec& spec, const Location& input, const Location& original) {
  const auto refuse = [&](const std::string& cause, const char* hint) {
    throw Error(ErrorKind::usage, input.path.native(), cause, hint);
  };
  const bool is_plaintext = spec.operation == Operation::encrypt;
  if ((spec.input.packs || spec.output.updates) && input.kind != PathKind::nothing && !input.is_folder())
    refuse(fmt::format("--{} needs a directory tree as the input", spec.input.packs ? "pack" : "update"),
           "name a folder, or drop that option");
  if (spec.input.packs) return InputKind::tree_to_pack;

  if (is_plaintext ? input.is_folder() : input.is_tree()) {
    check_suits_a_tree(spec);
    return is_plaintext ? InputKind::plain_tree : InputKind::encrypted_tree;
  }
  if (wants_the_tree_in_a_pack(spec, original)) {
    if (input.is_pipe())
      refuse("a pack's files cannot be picked out of a pipe",
             "save it to a file first, or pipe decrypt --output - into tar");
    if (is_standard(original.path)) refuse("--against - takes one file", "name the original folder");
    return InputKind::pack;
  }
  if (!spec.input.files_from.empty() || (spec.input.exclusions.given() && input.kind != PathKind::nothing)) {
    refuse(fmt::format("--{} needs a directory tree as the input",
                       !spec.input.files_from.empty()           ? "files-from"
                       : spec.input.exclusions.patterns.empty() ? "exclude-from"
                                                                : "exclude"),
           spec.operation == Operation::decrypt ? "name one, or add --unpack if this is a pack"
           : spec.operation == Operation::rekey
               ? "a pack is rekeyed whole; to leave files out, unpack it and pack it again"
               : "name one");
  }
  if (input.is_pipe()) return InputKind::pipe;
  return is_plaintext ? InputKind::plain_file : InputKind::message;
}

OutputKind output_kind(const JobSpec& spec, InputKind input, const Location& original) {
  if (spec.operation != Operation::verify) {
    if (has_many_items(input)) return OutputKind::tree;
    return is_standard(spec.output.path) ? OutputKind::stream : OutputKind::message;
  }
  if (original.path.empty()) return OutputKind::nothing;
  if (has_many_items(input)) return OutputKind::original_tree;
  return original.is_pipe() ? OutputKind::original_pipe : OutputKind::original_file;
}

// A job that fills an empty folder may be killed between the tree's manifest and its envelope. The key is
// then in that job's record alone, so the next update goes on as the tree's first.
bool awaits_its_envelope(const OutputSpec& output) {
  return output.recipients.given() && output.envelope.empty() && !name_exists(envelope_inside(output.path)) &&
         name_exists(companion_of(output.working_name(), "key"));
}

}  // namespace

Kinds find_kinds(const JobSpec& spec) {
  const Location original = spec.input.against.empty() ? Location() : identify(spec.input.against);
  const InputKind input = input_kind(spec, identify(spec.input.path), original);
  const bool updates = spec.output.updates && identify(spec.output.path).kind == PathKind::tree &&
                       !awaits_its_envelope(spec.output);
  if (spec.operation == Operation::encrypt && !updates && !spec.keys.envelope.empty())
    throw Error(ExitCode::usage, "--envelope: only a job with recipients or a passphrase writes an envelope",
                "add --recipient, --recipients-file or --passphrase");
  return {input, output_kind(spec, input, original), updates};
}

std::uint64_t split_bytes_of(const Path& input) {
  if (!identify(input).is_parts()) return 0;
  const auto first = status_of(input / part_name(0));
  // A lone part ends in a short chunk, for which the new part needs room too.
  const std::uint64_t spare = link_status_of(input / part_name(1)) ? 0 : sealed_chunk_bytes;
  return std::max((first ? size_of(*first) : 0) + spare, smallest_part_bytes);
}

}  // namespace aes_cluster
