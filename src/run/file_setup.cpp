#include "run/file_setup.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "engine/cpu_engine.hpp"
#include "run/keys.hpp"
#include "run/report.hpp"
#include "run/resume.hpp"
#include "run/sources.hpp"
#include "run/transport.hpp"

namespace aes_cluster {
namespace {

void check_is_file(const Path& path) {
  const auto status = status_of(path);
  if (!status || !S_ISDIR(status->st_mode)) return;
  throw Error(ExitCode::usage, fmt::format("{}: is a directory", path.native()), "name a file");
}

void suggest_parts(const Path& input) {
  const Path parts = Path(input) += ".parts";
  if (status_of(input) || !status_of(parts)) return;
  throw Error(ExitCode::failure, file_error(input.native(), "open it", ENOENT).what(),
              fmt::format("its parts are there: use --input {}", parts.native()));
}

}  // namespace

FileSetup::FileSetup(const Job& job)
    : name(is_standard(job.options.input) ? "standard input" : job.options.input) {
  job.team.lead([&] { lead(job); });
  follow(job);
}

void FileSetup::lead(const Job& job) {
  const Options& options = job.options;
  const ProtectedPaths protected_paths = open_inputs(options);
  check_timings(options, protected_paths);
  if (piped || is_standard(options.output)) check_transport_takes_pipes(job);
  claim_output(options, protected_paths);
  if (output_stream && Launch::from_environment().by_launcher) {
    job.console.warn(
        "warning: the launcher passes standard output on, and may exit 0 even if it cannot write it");
  }

  key = obtain_key(job);
  const std::unique_ptr<Format> format = format_for(options, key);
  if (options.direction() == Direction::decrypt) {
    read_header(job, *format);
  } else {
    message = format->begin();
  }
  complete_plan(options, piped ? 0 : input->size);
  if (const Mode mode = message.plan.cipher.mode; is_ecb(mode) && decrypts(mode)) {
    if (piped)
      throw Error(ExitCode::usage, name + ": ECB cannot be decrypted from a pipe", "save it to a file first");
    const Range at = last_block_of(message.plan, name);
    std::vector<std::uint8_t> block(at.size());
    input->open(posix_maker(false))->read(at.begin, block);
    run_on_cpu({.cipher = message.plan.cipher, .input_bytes = block.size()}, block, block);
    set_padding(message.plan, block, name);
  }
  if (!piped) check_plan(options);
  if (!staging) return;

  if (const auto journal = resume_or_start(options, *staging, key, piped ? "" : input->stamp)) {
    if (options.operation == Operation::encrypt) message = rejoin(*format, *journal, options.output);
    if (journal->header != message.header) throw resume_refusal(options.input, "its header has changed");
    complete_plan(options, input->size);
    resumed = true;
    recorded = journal->done;
  }
  create_output(job);
}

ProtectedPaths FileSetup::open_inputs(const Options& options) {
  ProtectedPaths paths = protected_settings(options);
  if (!options.files_from.empty())
    throw Error(ExitCode::usage, name + ": --files-from needs a directory tree as the input", "name one");
  piped = is_stream(options.input);
  if (piped) {
    if (options.range) throw Error(ExitCode::usage, name + ": --range cannot seek in a pipe", "name a file");
    paths.add(input_stream.emplace(open_stream(options.input)), "the input");
  } else {
    if (options.operation != Operation::encrypt) suggest_parts(options.input);
    input = Input::examine(options.input, options.salvage);
    paths.add(options.input, "the input");
    for (std::size_t i = 0; i < input->parts.size(); ++i)
      paths.add(options.input / part_name(i), "a part of the input");
  }
  if (!options.against.empty()) {
    check_is_file(options.against);
    original = Input::examine(options.against, false);
    paths.add(options.against, "the original");
  }
  return paths;
}

void FileSetup::claim_output(const Options& options, const ProtectedPaths& protected_paths) {
  if (options.output.empty()) return;
  if (is_standard(options.output)) {
    if (options.operation == Operation::encrypt && isatty(STDOUT_FILENO) != 0) {
      if (Launch::from_environment().by_launcher) {
        throw Error(ExitCode::usage,
                    "standard output: is a terminal of the launcher's, which could lose ciphertext unnoticed",
                    "name a file with --output, or run a single process with no launcher");
      }
      throw Error(ExitCode::usage, "standard output: is a terminal, which is no place for ciphertext",
                  "redirect it, or name a file with --output");
    }
    protected_paths.check(output_stream.emplace(File::duplicate(STDOUT_FILENO, "standard output")));
    return;
  }
  std::vector<Path> targets{target_of(options)};
  if (options.salvage) targets.push_back(salvage_target_of(options));
  for (const Path& target : targets) {
    protected_paths.check(target);
    if (options.force) check_holds_no_key(target);
  }
  // Before the lock, for its plainer errors, and after, for the job that held it.
  const auto check_targets = [&] {
    for (const Path& target : targets) check_vacant(target, options.force && options.split_bytes == 0);
  };
  check_targets();
  if (options.output_is_folder && options.split_bytes == 0) {
    throw Error(ExitCode::usage, options.output.native() + "/: names a directory, but the output is one file",
                "give that file's own name");
  }
  if (options.dry_run) return;
  staging.emplace(options.output, protected_paths, options.resume);
  check_targets();
}

void FileSetup::read_header(const Job& job, const Format& format) {
  std::vector<std::uint8_t> header(format.header_bytes());
  if (piped) {
    header.resize(read_stream(job.team, *input_stream, header));
  } else {
    header.resize(std::min(header.size(), input->size));
    input->open(posix_maker(false))->read(0, header);
  }
  message = format.join(std::string(text_of(header)), Direction::decrypt, name);
}

void FileSetup::complete_plan(const Options& options, std::uint64_t input_size) {
  set_input_size(message.plan, input_size, name);
  if (options.range) message.plan.window = *options.range;
}

void FileSetup::check_plan(const Options& options) const {
  const Plan& plan = message.plan;
  const std::uint64_t available = plan.available();
  const bool tolerant = options.salvage || options.operation == Operation::verify;
  if (plan.truncated() && plan.window.end > available && (!tolerant || options.range))
    throw truncation_error(name, plan);
  if (options.range && options.range->end > available) {
    throw Error(ExitCode::usage,
                fmt::format("{}: --range ends at byte {}, past the end of the plaintext at {}", name,
                            options.range->end, available),
                "shorten the range; if the file should be longer, verify it");
  }
  check_part_count(options, plan.output_size());
}

void FileSetup::create_output(const Job& job) {
  const Options& options = job.options;
  const std::string header = options.operation == Operation::encrypt ? message.header : "";
  output.emplace(options, staging->partial(), output_size());
  if (resumed) return output->reopen(header);
  const bool through_mpi = job.team.size() > 1 && (options.transport == Transport::automatic ||
                                                   options.transport == Transport::mpiio);
  output->create(header, through_mpi && options.striping.chosen());
}

void FileSetup::follow(const Job& job) {
  const Options& options = job.options;
  Team& team = job.team;
  std::uint64_t input_size = input ? input->size : 0;
  std::string partial = staging ? staging->partial() : "";
  Sighted seen_input = Sighted::from(input);
  Sighted seen_original = Sighted::from(original);
  std::uint64_t padding = message.plan.padding;
  share_key(team, key);
  team.share(message.header, input_size, padding, partial, piped, resumed, recorded, seen_input.stamp,
             seen_input.place, seen_original.stamp, seen_original.place);
  if (!team.leads()) {
    message = format_for(options, key)->join(message.header, options.direction(), name);
    message.plan.padding = padding;
    complete_plan(options, input_size);
    if (!partial.empty()) output.emplace(options, partial, output_size());
  }

  const bool one_file = options.split_bytes == 0 && team.count(input && !input->parts.empty()) == 0;
  transport =
      choose_transport(job, piped || is_standard(options.output), one_file, [&]() -> std::optional<Path> {
        input = seen_input.find(options.input, options.salvage);
        if (!input) return options.input;
        if (!options.against.empty() && !(original = seen_original.find(options.against, false)))
          return options.against;
        if (output && !output->visible()) return target_of(options);
        return std::nullopt;
      });
  if (transport == Transport::scatter && !team.leads()) {
    input.reset();
    original.reset();
    output.reset();
  }
}

Error truncation_error(std::string_view name, const Plan& plan) {
  return {ExitCode::damaged,
          fmt::format("{}: truncated: its last chunk is missing, after {} bytes of plaintext", name,
                      plan.available()),
          "use another copy; decrypt --salvage recovers what is there"};
}

}  // namespace aes_cluster
