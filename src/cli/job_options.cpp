#include "cli/job_options.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include "core/host.hpp"
#include "core/openssl.hpp"
#include "core/units.hpp"
#include "cuda/gpu.hpp"
#include "io/publish.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t largest_fragment_bytes = 1024 * gib;

void refuse_together(const Arguments& arguments, std::string_view one, std::string_view other,
                     const char* why) {
  if (arguments.has(one) && arguments.has(other))
    arguments.refuse(one, fmt::format("cannot go with --{}", other), why);
}

// "data/" and "data" have the same default output.
Path without_final_slashes(const Path& path) {
  return path.has_filename() || !path.has_relative_path() ? path : path.parent_path();
}

Path default_output(const Arguments& arguments, const Options& options) {
  Path name = without_final_slashes(options.input);
  const bool named =
      !is_standard(name) && name.has_filename() && name.filename() != "." && name.filename() != "..";
  if (named && options.operation == Operation::encrypt) return name += ".enc";
  if (name.extension() == ".parts") name.replace_extension();
  if (!named || name.extension() != ".enc") {
    arguments.refuse("input", fmt::format("'{}' gives no name for the output", options.input.native()),
                     "name one with --output");
  }
  name.replace_extension();
  return is_standard(name) ? "." / name : name;
}

void read_paths(const Arguments& arguments, Options& options) {
  if (!arguments.has("input"))
    throw Error(ExitCode::usage, "no --input", "aes_cluster --help shows how to use this program");
  options.input = arguments.path("input");
  options.against = arguments.path("against");
  options.files_from = arguments.path("files-from");
  options.key_file = arguments.path("key-file");
  options.config = arguments.path("config");
  if (options.operation == Operation::verify) return;
  options.output = arguments.has("output") ? without_final_slashes(arguments.path("output"))
                                           : default_output(arguments, options);
  options.output_is_folder = arguments.text("output").ends_with('/');
  if (!is_standard(options.output)) return;
  if (arguments.has("json"))
    arguments.refuse("json", "cannot share standard output with --output -", "drop one of them");
  if (arguments.has("split"))
    arguments.refuse("split", "cannot write parts to standard output", "name a file with --output");
}

void read_iv(const Arguments& arguments, Options& options) {
  if (!arguments.has("iv"))
    arguments.refuse("format", "raw needs --iv",
                     "pass 32 hex digits that this key has never had: openssl rand -hex 16");
  if (!from_hex(arguments.text("iv").c_str(), options.iv)) {
    arguments.refuse("iv", fmt::format("'{}' is not 32 hex digits", arguments.text("iv")),
                     "openssl rand -hex 16 makes one");
  }
}

void read_raw_format(const Arguments& arguments, Options& options) {
  for (const char* name : {"context", "split", "salvage"}) {
    if (arguments.has(name))
      arguments.refuse(name, "belongs to the cobblestone format", "drop it, or drop --format raw");
  }
  options.cipher = arguments.choice<RawCipher>("cipher");
  if (options.cipher == RawCipher::aes_ctr) {
    read_iv(arguments, options);
  } else if (arguments.has("iv")) {
    arguments.refuse("iv", "ECB has none", "drop it");
  }
  if (options.operation == Operation::verify && options.against.empty()) {
    arguments.refuse("format", "a raw file has nothing to authenticate",
                     "compare it with its original: --against FILE");
  }
}

void read_format(const Arguments& arguments, Options& options) {
  options.format = arguments.choice<FormatKind>("format");
  if (arguments.has("range"))
    options.range = parse_range(arguments.text("range"), arguments.values.find("range")->second.origin);
  if (options.format == FormatKind::raw) return read_raw_format(arguments, options);

  for (const char* name : {"iv", "cipher"}) {
    if (arguments.has(name))
      arguments.refuse(name, "belongs to the raw format", "drop it, or add --format raw");
  }
  options.context = arguments.text("context");
  if (options.context.size() > longest_context)
    arguments.refuse("context", "too long", fmt::format("keep it to {} bytes", longest_context));
  options.salvage = arguments.has("salvage");
  options.split_bytes = arguments.size("split");
  constexpr std::uint64_t smallest_part = cobblestone_header_bytes + sealed_chunk_bytes;
  if (options.split_bytes != 0 && options.split_bytes < smallest_part) {
    arguments.refuse("split", "too small for a header and one chunk",
                     fmt::format("make it {} bytes or more", smallest_part));
  }
}

void check_kernel(const Arguments& arguments, const Options& options, const KernelInfo& kernel) {
  if (options.backend == Backend::cpu)
    arguments.refuse("kernel", "names a GPU kernel", "drop it, or drop --backend cpu");
  if (options.format != FormatKind::raw) {
    if (kernel.does(Mode::seal)) return;
    arguments.refuse("kernel", fmt::format("'{}' makes no tags", kernel.name), "use it with --format raw");
  }
  if (kernel.does(mode_of(options.cipher, Direction::encrypt))) return;
  const bool blowfish = kernel.does(Mode::blowfish_encrypt);
  arguments.refuse("kernel", fmt::format("'{}' does not do {}", kernel.name, name_of(options.cipher)),
                   fmt::format("drop it, or use --cipher {}", blowfish ? "blowfish-ecb" : "aes-ctr"));
}

void read_kernel(const Arguments& arguments, Options& options) {
  options.kernel = kernel_option(arguments, "auto");
  std::optional<Design> design;
  for (const KernelInfo& kernel : list_kernels()) {
    if (kernel.name != options.kernel) continue;
    check_kernel(arguments, options, kernel);
    design = kernel.design;
  }
  options.block_threads = block_threads_option(arguments);
  if (design) {
    options.preset = design->pipeline;
  } else if (options.block_threads != 0) {
    arguments.refuse("block-threads", "only a design takes it",
                     "drop it, or give --kernel a design that info lists");
  }
  if (arguments.has("host-memory")) options.preset.host_memory = arguments.choice<HostMemory>("host-memory");
  if (arguments.has("stream-order"))
    options.preset.stream_order = arguments.choice<StreamOrder>("stream-order");
}

void read_machinery(const Arguments& arguments, Options& options) {
  options.backend = arguments.choice<Backend>("backend");
  read_kernel(arguments, options);
  options.transport = arguments.choice<Transport>("io");
  options.write_mode = arguments.choice<WriteMode>("write-mode");
  options.striping = {arguments.count("stripe-count", 65535), arguments.size("stripe-size")};
  if (options.striping.bytes >= 2 * gib)
    arguments.refuse("stripe-size", "too large for MPI-IO", "keep it below 2G");
  options.fragment_bytes = arguments.size("fragment-size");
  if (options.fragment_bytes > largest_fragment_bytes)
    arguments.refuse("fragment-size", "too large", "leave it out, or try 1M to 16M");
  options.streams = arguments.count("streams", most_threads);
  options.threads = arguments.count("threads", most_threads);
  options.overlap = !arguments.has("no-overlap");
}

void read_timings(const Arguments& arguments, bool by_launcher, Options& options) {
  refuse_together(arguments, "timings", "no-timings", "drop one of them");
  options.timings = arguments.path("timings");
  options.timings_by_default = by_launcher && !arguments.has("timings") && !arguments.has("no-timings");
  if (options.timings_by_default) {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    if (localtime_r(&now, &local) == nullptr) throw Error(ExitCode::failure, "cannot read the local time");
    options.timings = fmt::format("aes_cluster-{:%Y%m%d-%H%M%S}-{}.h5", local, new_id().substr(0, 8));
  }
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

Options job_options(const Arguments& arguments, bool by_launcher) {
  Options options;
  options.operation = static_cast<Operation>(arguments.command);
  read_paths(arguments, options);
  read_format(arguments, options);
  read_machinery(arguments, options);
  read_timings(arguments, by_launcher, options);
  refuse_together(arguments, "no-sync", "resume",
                  "only what has been synced can be resumed; drop one of them");
  options.dry_run = arguments.has("dry-run");
  options.force = arguments.has("force");
  options.resume = arguments.has("resume");
  options.sync = !arguments.has("no-sync");
  options.checkpoint_seconds = arguments.seconds("checkpoint-interval", options.checkpoint_seconds);
  options.json = arguments.has("json");
  return options;
}

}  // namespace aes_cluster
