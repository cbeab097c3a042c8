// How rank 0 sets a job up.

#include <fmt/core.h>
#include <unistd.h>

#include "archive/tree_member.hpp"
#include "archive/trust.hpp"
#include "compression/slab.hpp"
#include "job/checkpoint.hpp"
#include "job/prepared_job.hpp"
#include "job/protection.hpp"
#include "keys/derive.hpp"

namespace aes_cluster {
namespace {

bool has_list(const JobSpec& spec) { return !spec.input.files_from.empty(); }

bool is_stored(OutputKind kind) { return kind == OutputKind::message || kind == OutputKind::tree; }

// Refuses an output that could not be published. A real job also keeps other jobs away from it.
void claim_output(PreparedJob& job, ProtectedPaths& paths, Console& console) {
  const JobSpec& spec = job.spec;
  if (spec.operation == Operation::verify) {
    if (is_standard(spec.input.against)) return paths.add_open(STDIN_FILENO, "the original");
    if (!spec.input.against.empty()) paths.add(spec.input.against, "the original");
    return;
  }
  if (job.kinds.output == OutputKind::tree)
    check_tree_name(job.place(), spec.input.path, has_list(spec), spec.operation == Operation::encrypt,
                    paths);
  if (spec.output.dry_run || !is_stored(job.kinds.output)) return check_place(job.place(), paths, console);
  job.claim = std::make_unique<Claim>(job.place(), paths, console);
}

OutputTraits traits_of(const PreparedJob& job) {
  const JobSpec& spec = job.spec;
  const OutputKind kind = job.kinds.output;
  const bool from_pipe = job.kinds.input == InputKind::pipe;
  if (is_stored(kind)) {
    const bool in_order = job.claim && job.claim->in_order();
    return {
        .in_order = in_order,
        .is_sequential = in_order || from_pipe,
        .stored = true,
        .resumable = spec.output.sync && !in_order && !from_pipe,
        .part_units = spec.output.split_bytes != 0 ? chunks_per_part(spec.output.split_bytes) : unbounded};
  }
  const bool to_pipe = kind == OutputKind::stream || kind == OutputKind::original_pipe;
  const bool is_digested =
      kind == OutputKind::stream ? !spec.checksums.empty() : from_pipe && !spec.plaintext_checksums.empty();
  return {.in_order = to_pipe || is_digested,
          .is_sequential = to_pipe || is_digested || from_pipe,
          .stops_at_once = to_pipe,
          .is_digested = is_digested};
}

void choose_keys(PreparedJob& job, KeyChooser& chooser) {
  const JobSpec& spec = job.spec;
  JobKeys& keys = job.keys;
  if (spec.operation != Operation::encrypt)
    keys.input = chooser.for_input(identify(spec.input.path), [&] { return job.input->first_header(); });
  if (!writes_ciphertext(spec.operation)) return;

  // A tree that is published with failures can be completed, even after --no-sync.
  const bool is_tree = job.kinds.output == OutputKind::tree;
  const bool is_unfinished = spec.output.resume && ((is_tree && link_status_of(spec.output.path)) ||
                                                    (job.claim && job.claim->has_stopped_job()));
  const Resuming resuming{is_tree || job.traits.resumable, is_unfinished};
  keys.output = job.kinds.updates_a_tree             ? chooser.for_update()
                : spec.operation == Operation::rekey ? chooser.for_rekey(resuming)
                                                     : chooser.for_output(resuming);
  if (spec.operation == Operation::rekey && equal_secrets(keys.input.key.bytes(), keys.output.key.bytes()) &&
      keys.input.context == keys.output.context) {
    throw Error(ErrorKind::usage, spec.keys.new_key_file.native(), "holds the key that the input has already",
                "make a new one with aes_cluster keygen --output FILE");
  }
}

// An envelope or a list may lie inside the job's own output, which other checks see to.
void check_writes_into_no_tree(const JobSpec& spec, const JobKey* key) {
  if (spec.output.has_name()) check_outside_trees(spec.output.target(), key);
  for (const Path& path : {spec.output.envelope, spec.checksums, spec.plaintext_checksums, spec.timing_log}) {
    if (folder_of(path) != spec.output.path) check_outside_trees(path, key);
  }
}

// Under the user's own key, --unpack would restore it with those rights.
void check_pack_has_no_privileged_file(const PreparedJob& job) {
  Console silent(false);
  const Contents pack =
      open_pack(identify(job.spec.input.path), {.only_lists = true})->list(job.keys.input, silent);
  if (const auto file = first_privileged_file(pack)) {
    throw Error(
        ErrorKind::usage, pack.name,
        fmt::format("its file {} has a set-ID bit or a capability, and its envelope does not say who sent it",
                    pack.entry(*file).path),
        "if you trust the sender, add --force; otherwise unpack it, which drops those rights, and pack it "
        "again");
  }
}

// A rekey is an encryption whose input is sealed too.
void turn_into_rekey(PreparedJob& job, Console& console) {
  WorkList& work = job.work;
  if (work.shape == Shape::encrypted_tree) return work.make_room_for_new_headers();
  if (job.spec.output.recipients.given() || work.is_trusted ||
      shape_of(identify(job.spec.input.path), job.keys.input) != Shape::pack)
    return;
  if (!job.spec.output.force) check_pack_has_no_privileged_file(job);
  console.warn(fmt::format(
      "warning: {}: under your own key, this pack is trusted with set-ID bits, ACLs and owners when it "
      "is unpacked, though its envelope does not say who sent it",
      work.name));
}

void list_work(PreparedJob& job, const Supervisor& supervisor, Console& console) {
  const JobSpec& spec = job.spec;
  // The checksums of a pack's plaintext are those of its files.
  if (job.kinds.output == OutputKind::nothing && !spec.plaintext_checksums.empty() &&
      shape_of(identify(spec.input.path), job.keys.input) == Shape::pack) {
    job.kinds.input = InputKind::pack;
    job.make_input(supervisor);
  }
  job.work =
      job.input->list(spec.operation == Operation::encrypt ? job.keys.output : job.keys.input, console);
  if (spec.operation == Operation::rekey) turn_into_rekey(job, console);
  if (job.work.is_message() && writes_ciphertext(spec.operation)) {
    Entry& entry = job.work.manifest.entries[0];
    if (spec.operation == Operation::encrypt) entry.coding = spec.compression.coding();
    entry.data = job.keys.output.format->begin_as(entry.coding).header;
    if (spec.compression.wanted) check_size_for_compression(job.work.name, job.items().bytes_of_item(0));
  }
  // All the files of a pack have one key, which is then derived only once.
  if (job.work.shape == Shape::pack)
    job.keys.input.format = narrowed_to(*job.keys.input.format, job.work.header);
}

void check_number_of_parts(PreparedJob& job) {
  if (job.traits.part_units == unbounded ||
      job.items().layout_of(0).output_size() <= largest_size_in_parts(job.traits.part_units))
    return;
  throw Error(ErrorKind::usage, job.spec.output.target().native(),
              fmt::format("would have more than {} parts", most_parts), "raise --split");
}

TreeJob tree_job(PreparedJob& job, Console& console) {
  return {.place = job.place(),
          .work = job.work,
          .key = job.keys.main(),
          .has_list = has_list(job.spec),
          .key_is_new = job.spec.output.recipients.given() && !job.keys.output.is_resumed,
          .lists_checksums = !job.spec.checksums.empty(),
          .console = console};
}

// Stripe hints count only if MPI-IO creates the file. This is empty where it is not to.
MessageWriter::FileCreator striped_creator(const StorageSpec& storage, const Team& team) {
  const bool may_use_mpi = storage.transport == Transport::automatic || storage.transport == Transport::mpiio;
  if (!storage.striping.chosen() || team.size() == 1 || !may_use_mpi) return {};
  return
      [&storage](const Path& path, const std::string& name) { create_striped(path, name, storage.striping); };
}

Output make_comparison(PreparedJob& job, Console& console) {
  const Path& original = job.spec.input.against;
  if (job.kinds.output == OutputKind::original_file) return make_file_comparison(job.work, original);
  if (job.kinds.output == OutputKind::original_pipe)
    return make_pipe_comparison(job.work, identify(original));
  if (job.kinds.output == OutputKind::original_tree)
    return make_tree_comparison(job.work,
                                {original, job.spec.input.follows_links, job.spec.input.contents_only},
                                job.spec.output.dry_run, console);
  return {};
}

// A new kind of output is registered here, and in `join` if other ranks may write to it.
Output make_output(PreparedJob& job, const Team& team, Console& console) {
  const Items items = job.items();
  if (job.kinds.output == OutputKind::stream)
    return make_stream_output(job.place(), job.work, job.keys.output, items.layout_of(0), console);

  Claim& claim = *job.claim;
  if (job.kinds.output == OutputKind::tree) {
    TreePlan plan = plan_tree(tree_job(job, console), claim);
    const bool is_resumed = resume_or_start_afresh(items, job.keys.main(), claim, &plan, console);
    return make_tree_output(claim, is_resumed, job.work, job.keys.output, std::move(plan), console);
  }
  const bool is_resumed = resume_or_start_afresh(items, job.keys.main(), claim, nullptr, console);
  return make_message_output(
      claim, is_resumed, job.work, job.keys.output,
      items.is_pipe || items.compresses(0) ? unbounded : items.layout_of(0).output_size(),
      striped_creator(job.spec.storage, team));
}

}  // namespace

OutputPlace PreparedJob::place() const {
  const Form form = kinds.output == OutputKind::tree     ? Form::tree
                    : kinds.output == OutputKind::stream ? Form::stream
                    : spec.output.split_bytes != 0       ? Form::parts
                                                         : Form::file;
  return {spec.output,
          form,
          !writes_ciphertext(spec.operation),
          spec.input.salvage,
          spec.keys.key_file,
          spec.operation == Operation::rekey && !is_standard(spec.input.path) ? spec.input.path : Path()};
}

void PreparedJob::make_input(const Supervisor& supervisor) {
  const Path& checksums = spec.operation == Operation::encrypt ? spec.plaintext_checksums : spec.checksums;
  // The ciphertext of a pipe gets the permissions of any new file. Its plaintext stays private.
  input = aes_cluster::make_input(
      kinds.input, {.spec = spec.input,
                    .operation = spec.operation,
                    .key_file = spec.keys.key_file,
                    .output = spec.output.has_name() ? spec.output.target() : Path(),
                    .dry_run = spec.output.dry_run,
                    .supervisor = supervisor,
                    .output_mode = writes_ciphertext(spec.operation) ? spec.output.public_mode : 0600,
                    .digests_whole = !checksums.empty(),
                    .digests_after_header = spec.output.verifies});
}

void prepare(PreparedJob& job, Team& team, Console& console, KeyHolder* keys) {
  const JobSpec& spec = job.spec;
  ProtectedPaths paths = protected_settings(spec);
  KeyChooser chooser(spec.keys, spec.output, console, keys);
  job.make_input(team);
  job.input->open(paths);
  check_writes_into_no_tree(spec, nullptr);
  claim_output(job, paths, console);
  check_reports(spec, paths);

  job.traits = traits_of(job);
  if (job.traits.is_sequential)
    check_one_rank_may_do_the_io(
        spec.storage.transport, team,
        job.traits.stored && !job.items().is_pipe ? "a file on this file system" : "a pipe");
  choose_keys(job, chooser);
  if (job.keys.input.format) check_writes_into_no_tree(spec, &job.keys.input);
  if (job.keys.output.format) check_writes_into_no_tree(spec, &job.keys.output);
  console.during("listing the files", [&] { list_work(job, team, console); });
  check_number_of_parts(job);

  if (spec.operation == Operation::verify) {
    job.output = console.during("listing the original", [&] { return make_comparison(job, console); });
  } else if (!spec.output.dry_run) {
    job.output = console.during("preparing the output", [&] { return make_output(job, team, console); });
  } else if (job.kinds.output == OutputKind::tree) {
    job.changes = console.during("comparing with the output", [&] {
      return preview_tree(tree_job(job, console)).reconciliation.changes(true);
    });
  }
}

}  // namespace aes_cluster
