#include "run/tree/tree_setup.hpp"

#include <fmt/core.h>

#include "io/sighting.hpp"
#include "run/keys.hpp"
#include "run/report.hpp"
#include "run/transport.hpp"
#include "run/tree/survey.hpp"

namespace aes_cluster {
namespace {

void check_options_suit_a_tree(const Options& options) {
  const auto refuse_if = [&](bool given, std::string_view cause, const char* hint) {
    if (given)
      throw Error(ExitCode::usage, fmt::format("{}: is a directory, and {}", options.input.native(), cause),
                  hint);
  };
  refuse_if(options.format == FormatKind::raw, "--format raw would use one IV for all its files",
            "use the default format");
  refuse_if(options.split_bytes != 0, "--split takes one file", "pipe it through tar to --input -");
  refuse_if(is_standard(options.output), "standard output takes one file",
            "pipe it through tar to --input -");
  refuse_if(options.range || options.salvage, "--range and --salvage take one file",
            "name that file; each decrypts alone");
}

void check_name_is_free(const Path& output) {
  if (!link_status_of(output)) return;
  throw Error(ExitCode::failure, output.native() + ": already exists",
              "choose another name, or complete an incomplete tree with --resume; not even --force replaces "
              "anything with a tree");
}

ProtectedPaths check_paths(const Options& options) {
  ProtectedPaths paths = protected_settings(options);
  paths.add(options.input, "the input");
  if (!options.against.empty()) paths.add(options.against, "the original");
  check_timings(options, paths);
  if (options.output.empty()) return paths;
  paths.check(options.output);
  paths.check(incomplete_mark(options));
  ProtectedPaths output;
  output.add(options.output, "the output");
  try {
    output.check(options.input / ".");
  } catch (const Error&) {
    throw Error(ExitCode::usage,
                fmt::format("{}: the input lies inside the output, {}", options.input.native(),
                            options.output.native()),
                "choose another --output");
  }
  if (!options.resume) check_name_is_free(options.output);
  return paths;
}

std::string header_of_manifest(const Path& tree) {
  std::array<std::uint8_t, cobblestone_header_bytes> header{};
  open_manifest(tree).read_at(0, header);
  return std::string(text_of(header));
}

Sighted sight(const Path& tree) {
  if (tree.empty()) return {};
  const File folder = File::open(tree, O_RDONLY | O_DIRECTORY);
  return {stamp_of(folder.status()), place_of(folder)};
}

bool sees(const Path& tree, const Sighted& as_rank_0) try {
  return sight(tree).matches(as_rank_0);
} catch (const Error&) {
  return false;
}

}  // namespace

TreeSetup::TreeSetup(const Job& job) : identity{job.options, key, ""} {
  job.team.lead([&] { lead(job); });
  follow(job);
}

void TreeSetup::lead(const Job& job) {
  const Options& options = job.options;
  check_options_suit_a_tree(options);
  const ProtectedPaths protected_paths = check_paths(options);
  const Folder root(options.input);
  if (options.operation == Operation::encrypt) {
    ledger = survey_plain_tree(options, root);
    check_no_collisions(ledger, root);
    key = obtain_key(job);
  } else {
    key = obtain_key(job);
    ledger = survey_encrypted_tree(options, root, key);
    identity.source = header_of_manifest(options.input);
  }
  format = format_for(options, key);
  if (!options.output.empty()) claim_output(options, protected_paths);
  if (merge && options.operation == Operation::encrypt) check_no_collisions(ledger, root);

  // Ranks that share a file must share its salt.
  for (const std::uint64_t index : ledger.waiting_files(true)) {
    std::string& header = ledger.manifest.entries[index].data;
    if (header.empty()) header = format->begin().header;
  }
}

void TreeSetup::claim_output(const Options& options, const ProtectedPaths& protected_paths) {
  if (!options.dry_run) staging.emplace(options.output, protected_paths, options.resume);
  merge = take_up_published(identity, ledger);
  if (!merge) check_name_is_free(options.output);
  if (options.dry_run) return;
  take_up_staged(identity, *staging, ledger);
  partial = staging->partial();
}

void TreeSetup::follow(const Job& job) {
  const Options& options = job.options;
  Team& team = job.team;
  Sighted input;
  Sighted original;
  team.lead([&] {
    input = sight(options.input);
    original = sight(options.against);
  });
  share_key(team, key);
  std::string manifest = team.leads() && team.size() > 1 ? encode_manifest(ledger.manifest) : "";
  team.communicator().broadcast(manifest);
  team.share(ledger.status, partial, input.stamp, input.place, original.stamp, original.place);
  team.together([&] {
    if (team.leads()) return;
    format = format_for(options, key);
    ledger.manifest = parse_manifest(manifest, "rank 0's list of files");
  });
  transport = choose_transport(job, false, false, [&]() -> std::optional<Path> {
    if (!sees(options.input, input)) return options.input;
    if (!sees(options.against, original)) return options.against;
    if (!partial.empty() && !link_status_of(partial)) return options.output;
    return std::nullopt;
  });
}

}  // namespace aes_cluster
