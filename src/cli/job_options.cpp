#include "cli/job_options.hpp"

#include <fmt/core.h>

#include "archive/location.hpp"
#include "cli/key_options.hpp"
#include "core/host.hpp"
#include "core/openssl.hpp"
#include "core/units.hpp"
#include "cuda/gpu.hpp"
#include "format/part_layout.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t largest_fragment_bytes = 1024 * gib;

// "data/" and "data" have the same default output.
Path without_final_slashes(const Path& path) {
  return path.has_filename() || !path.has_relative_path() ? path : path.parent_path();
}

// A tree's lock and working files stand beside it, so every job must call it by the same name. A link to it,
// or a path that ends in a dot, would put them somewhere else.
Path real_name_of_folder(const Path& path) {
  std::error_code unreachable;  // then the job reports it
  if (is_standard(path) || !std::filesystem::is_directory(path, unreachable)) return path;
  const bool is_alias =
      std::filesystem::is_symlink(path) || path.filename() == "." || path.filename() == "..";
  const Path real = is_alias ? std::filesystem::canonical(path, unreachable) : path;
  // A folder above it may be closed to the user.
  return std::filesystem::is_directory(real, unreachable) ? real : path;
}

Path default_output(const Arguments& arguments, const JobSpec& spec) {
  Path name = without_final_slashes(spec.input.path);
  const bool named =
      !is_standard(name) && name.has_filename() && name.filename() != "." && name.filename() != "..";
  if (named && spec.operation == Operation::encrypt) return name += spec.input.packs ? ".tar.enc" : ".enc";
  if (const auto plain = named ? decrypted_name(name, spec.input.unpacks) : std::nullopt) return *plain;
  if (name.native().ends_with(".key.age")) {
    arguments.refuse("input",
                     fmt::format("'{}' has the name of an envelope, which holds only a key", name.native()),
                     "name the encrypted data; the job finds the envelope beside it");
  }
  arguments.refuse("input",
                   fmt::format("the output's name cannot be made from '{}'{}", spec.input.path.native(),
                               named ? ", which does not end in .enc" : ""),
                   "name one with --output");
}

void read_archive_options(const Arguments& arguments, JobSpec& spec) {
  spec.output.updates = arguments.has("update");
  spec.output.deletes = arguments.has("delete");
  spec.checksums = arguments.path("checksums");
  spec.plaintext_checksums = arguments.path("plaintext-checksums");
  arguments.refuse_together("update", {"pack"}, "a pack cannot be changed; make a new one, or drop --pack");
  arguments.refuse_together("update", {"no-sync"}, "an update replaces files, so it must wait for the disk");
  arguments.refuse_together("unpack", {"range"},
                            "pick files with --files-from, or drop --unpack for bytes of the tar");
  if (spec.output.deletes && !spec.output.updates)
    arguments.refuse("delete", "needs --update", "add it, or drop --delete");
  if (spec.input.unpacks && is_standard(arguments.text("output")))
    arguments.refuse("unpack", "cannot write a folder to standard output",
                     "drop it to get the tar, or name a folder");
  if (spec.operation == Operation::verify)
    arguments.refuse_together("checksums", {"files-from", "exclude", "exclude-from"},
                              "it lists all of the input, so all of that must be verified");
  if (spec.output.updates)
    arguments.refuse_together(
        "plaintext-checksums", {"files-from"},
        "it would replace the list of all the files by one of a few; verify can list them all");
  for (const char* name : {"checksums", "plaintext-checksums"}) {
    if (is_standard(arguments.text(name)))
      arguments.refuse(name, "this list cannot go to standard output", "name a file");
  }
}

void read_paths(const Arguments& arguments, JobSpec& spec) {
  if (spec.input.contents_only && spec.input.against.empty())
    arguments.refuse("contents-only", "changes how an original is compared, and none is given",
                     "name the original with --against");
  spec.config = arguments.path("config");
  if (is_standard(spec.input.path) && is_standard(spec.input.against))
    arguments.refuse("against", "cannot share standard input with --input -",
                     "name a file or a named pipe for one of them");
  if (spec.operation == Operation::verify) return;
  if (spec.operation == Operation::rekey && !arguments.has("output"))
    throw Error(ExitCode::usage, "no --output",
                "rekey leaves its input as it is, so give the new copy a name");
  spec.output.path = arguments.has("output") ? without_final_slashes(arguments.path("output"))
                                             : default_output(arguments, spec);
  spec.output.named_as_folder = arguments.text("output").ends_with('/');
  if (!arguments.has("split")) spec.output.path = real_name_of_folder(spec.output.path);
  if (!is_standard(spec.output.path)) return;
  arguments.refuse_any({"json"}, "cannot share standard output with --output -", "drop one of them");
  arguments.refuse_any({"verify"}, "cannot read standard output back", "name a file with --output");
  arguments.refuse_any({"split"}, "cannot write parts to standard output", "name a file with --output");
}

void read_iv(const Arguments& arguments, JobSpec& spec) {
  if (!arguments.has("iv"))
    arguments.refuse("format", "raw needs --iv",
                     "pass 32 hex digits that this key has never had: openssl rand -hex 16");
  if (!from_hex(arguments.text("iv").c_str(), spec.keys.format.iv)) {
    arguments.refuse("iv", fmt::format("'{}' is not 32 hex digits", arguments.text("iv")),
                     "openssl rand -hex 16 makes one");
  }
}

void read_raw_format(const Arguments& arguments, JobSpec& spec) {
  arguments.refuse_any({"context", "compress", "compress-level", "split", "salvage", "pack", "unpack",
                        "recipient", "recipients-file", "passphrase", "envelope"},
                       "works only in the default format, and not with --format raw",
                       "drop it, or drop --format raw and its options");
  spec.keys.format.cipher = arguments.choice<RawCipher>("cipher");
  if (spec.keys.format.cipher == RawCipher::aes_ctr) {
    read_iv(arguments, spec);
  } else if (arguments.has("iv")) {
    arguments.refuse("iv", "ECB has none", "drop it");
  }
  if (spec.operation == Operation::verify && spec.input.against.empty()) {
    arguments.refuse("format", "a raw file has nothing to authenticate",
                     "compare it with its original: --against FILE");
  }
}

void read_format(const Arguments& arguments, JobSpec& spec) {
  spec.keys.format.kind = arguments.choice<FormatKind>("format");
  if (spec.keys.format.kind == FormatKind::raw) return read_raw_format(arguments, spec);

  arguments.refuse_any({"iv", "cipher"}, "works only with --format raw", "drop it, or add --format raw");
  spec.compression = {arguments.has("compress") || arguments.has("compress-level"),
                      arguments.count("compress-level", highest_compression_level)};
  spec.output.split_bytes = arguments.size("split");
  if (spec.output.split_bytes != 0 && spec.output.split_bytes < smallest_part_bytes) {
    arguments.refuse("split", "too small for a header and one chunk",
                     fmt::format("make it {} bytes or more", smallest_part_bytes));
  }
}

void check_suits_each_node(const Arguments& arguments, const JobSpec& spec) {
  for (const char* name : {"input", "against", "files-from", "output"}) {
    if (is_standard_input(arguments.text(name)))
      arguments.refuse(name, "with --per-node, it cannot be standard input or output",
                       "name a file or a named pipe");
  }
  if (std::ranges::any_of(spec.input.exclusions.files, is_standard_input))
    arguments.refuse("exclude-from", "with --per-node, it cannot be standard input", "name a file");
  if (spec.operation == Operation::encrypt && spec.keys.format.kind == FormatKind::raw)
    arguments.refuse("per-node", "--format raw would use one IV on every node", "use the default format");
}

void check_kernel(const Arguments& arguments, const JobSpec& spec, const KernelInfo& kernel) {
  if (spec.engine.backend == Backend::cpu)
    arguments.refuse("kernel", "chooses a GPU kernel, but --backend cpu uses no GPU",
                     "drop it, or drop --backend cpu");
  if (spec.keys.format.kind != FormatKind::raw) {
    if (kernel.does(Mode::seal)) return;
    arguments.refuse(
        "kernel", fmt::format("'{}' cannot authenticate data, which the default format needs", kernel.name),
        "use it with --format raw");
  }
  if (kernel.does(mode_of(spec.keys.format.cipher, Direction::encrypt))) return;
  const bool blowfish = kernel.does(Mode::blowfish_encrypt);
  arguments.refuse("kernel",
                   fmt::format("'{}' does not do {}", kernel.name, name_of(spec.keys.format.cipher)),
                   fmt::format("drop it, or use --cipher {}", blowfish ? "blowfish-ecb" : "aes-ctr"));
}

void read_kernel(const Arguments& arguments, JobSpec& spec) {
  spec.engine.kernel = kernel_option(arguments, "auto");
  std::optional<Design> design;
  for (const KernelInfo& kernel : list_kernels()) {
    if (kernel.name != spec.engine.kernel) continue;
    check_kernel(arguments, spec, kernel);
    design = kernel.design;
  }
  spec.engine.block_threads = block_threads_option(arguments);
  if (design) {
    spec.engine.preset = design->pipeline;
  } else if (spec.engine.block_threads != 0) {
    arguments.refuse("block-threads", "works only with a kernel from a published paper (a design)",
                     "drop it, or give --kernel a design that info lists");
  }
  if (arguments.has("host-memory"))
    spec.engine.preset.host_memory = arguments.choice<HostMemory>("host-memory");
  if (arguments.has("stream-order"))
    spec.engine.preset.stream_order = arguments.choice<StreamOrder>("stream-order");
}

void read_engine_and_storage(const Arguments& arguments, JobSpec& spec) {
  spec.engine.backend = arguments.choice<Backend>("backend");
  read_kernel(arguments, spec);
  spec.storage.transport = arguments.choice<Transport>("io");
  spec.storage.read_mode = arguments.choice<ReadMode>("read-mode");
  spec.storage.write_mode = arguments.choice<WriteMode>("write-mode");
  spec.storage.striping = {arguments.count("stripe-count", 65535), arguments.size("stripe-size")};
  if (spec.storage.striping.bytes >= 2 * gib)
    arguments.refuse("stripe-size", "too large for MPI-IO", "keep it below 2G");
  spec.engine.lanes.fragment_bytes = arguments.size("fragment-size");
  if (spec.engine.lanes.fragment_bytes > largest_fragment_bytes)
    arguments.refuse("fragment-size", "too large", "leave it out, or try 1M to 16M");
  spec.engine.lanes.streams = arguments.count("streams", most_threads);
  spec.engine.lanes.threads = arguments.count("threads", most_threads);
  spec.engine.lanes.overlap = !arguments.has("no-overlap");
}

}  // namespace

std::string kernel_option(const Arguments& arguments, std::string_view other) {
  const std::vector<KernelInfo> kernels = list_kernels();
  std::vector<std::string_view> names{other};
  if (other != "auto") names.emplace_back("auto");
  for (const KernelInfo& kernel : kernels) names.emplace_back(kernel.name);
  return std::string(names.at(arguments.choice("kernel", names)));
}

unsigned block_threads_option(const Arguments& arguments) {
  const unsigned threads = arguments.count("block-threads", most_block_threads);
  if (threads == 0 || is_block_size(threads)) return threads;
  arguments.refuse("block-threads", fmt::format("{} will not do", threads),
                   fmt::format("write a multiple of {}", block_threads_step));
}

void require_input(const Arguments& arguments) {
  if (arguments.has("input")) return;
  const bool is_job = arguments.command != Command::list && arguments.command != Command::rewrap;
  throw Error(ExitCode::usage, "no input is named: write its path after the command, or after --input",
              is_job ? "aes_cluster --help shows how to use this program"
                     : fmt::format("aes_cluster {} --help shows how to use this command",
                                   name_of(arguments.command)));
}

InputSpec input_spec(const Arguments& arguments) {
  require_input(arguments);
  InputSpec input{.path = arguments.path("input"),
                  .files_from = arguments.path("files-from"),
                  .exclusions = {arguments.paths("exclude-from"), arguments.texts("exclude")},
                  .follows_links = arguments.has("follow-links"),
                  .against = arguments.path("against"),
                  .contents_only = arguments.has("contents-only"),
                  .salvage = arguments.has("salvage"),
                  .packs = arguments.has("pack"),
                  .unpacks = arguments.has("unpack")};
  if (arguments.has("range")) input.range = parse_range(arguments.text("range"), arguments.origin("range"));
  return input;
}

JobSpec job_spec(const Arguments& arguments, mode_t public_mode) {
  JobSpec spec;
  spec.operation = arguments.command == Command::decrypt  ? Operation::decrypt
                   : arguments.command == Command::verify ? Operation::verify
                   : arguments.command == Command::rekey  ? Operation::rekey
                                                          : Operation::encrypt;
  spec.input = input_spec(arguments);
  spec.keys = keys_for_reading(arguments);
  read_archive_options(arguments, spec);
  read_paths(arguments, spec);
  read_format(arguments, spec);
  if (arguments.has("per-node")) check_suits_each_node(arguments, spec);
  read_output_keys(arguments, spec);
  read_engine_and_storage(arguments, spec);
  arguments.refuse_together("timings", {"no-timings"}, "drop one of them");
  spec.timing_log = arguments.path("timings");
  spec.output.public_mode = public_mode;
  arguments.refuse_together("no-sync", {"resume"},
                            "only what has been synced can be resumed; drop one of them");
  arguments.refuse_together("no-sync", {"verify"},
                            "only what has been synced can be read back from the storage; drop one of them");
  spec.output.verifies = arguments.has("verify");
  spec.output.dry_run = arguments.has("dry-run");
  spec.output.force = arguments.has("force");
  spec.output.resume = arguments.has("resume") || spec.output.updates;
  spec.output.sync = !arguments.has("no-sync");
  spec.checkpoint_seconds = arguments.seconds("checkpoint-interval", spec.checkpoint_seconds);
  return spec;
}

}  // namespace aes_cluster
