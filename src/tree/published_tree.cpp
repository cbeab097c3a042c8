#include "tree/published_tree.hpp"

#include <fmt/core.h>

#include "archive/encrypted_tree.hpp"
#include "archive/interrupted_update.hpp"
#include "archive/manifest_file.hpp"
#include "archive/trust.hpp"
#include "core/text.hpp"
#include "tree/commit.hpp"
#include "tree/scan.hpp"
#include "tree/survey.hpp"
#include "tree/update_guards.hpp"

namespace aes_cluster {
namespace {

Error name_taken_error(const OutputPlace& place, bool may_update) {
  const OutputSpec& spec = place.spec;
  const char* const other_way = place.holds_plaintext ? ", or add some files to a folder with --files-from"
                                : may_update          ? ", or bring a finished one up to date with --update"
                                                      : "";
  return {ErrorKind::exists, spec.path.native(), "already exists",
          spec.updates ? "choose another name; --update changes only an encrypted tree"
          : spec.resume
              ? fmt::format("choose another name{}; --resume adds only to an incomplete tree that was made "
                            "from this input",
                            other_way)
              : fmt::format(
                    "choose another name, or complete an incomplete tree with --resume{}; not even --force "
                    "replaces anything with a tree",
                    other_way)};
}

Path incomplete_mark_path(const Path& tree) { return companion_of(working_name_of(tree), "incomplete"); }

bool may_add_to(const OutputPlace& place, bool has_list) {
  const Path& tree = place.spec.path;
  if (is_empty_folder(tree)) return true;
  const Location found = identify(tree);
  if (!place.holds_plaintext) return place.spec.resume && found.kind == PathKind::tree;
  if (!found.is_folder() || has_list) return found.is_folder();
  return place.spec.resume &&
         (link_status_of(incomplete_mark_path(tree)) || Staging::has_traces_of_a_job(working_name_of(tree)));
}

// Only a job that holds the lock can know some things of its output, or may change it. From here on, `claim`
// is null in a dry run.

// Whether a job on the output was stopped or killed, perhaps after it had published.
bool found_leftovers(Claim* claim) { return claim != nullptr && claim->staging().found_leftovers(); }

bool ignores_case(const Path& tree, Claim* claim) {
  if (claim != nullptr) return claim->staging().abilities().ignores_case;
  return identify(tree).kind == PathKind::tree &&
         name_exists(tree / upper_case(manifest_path(tree).filename().native()));
}

Policy policy_of(const TreeJob& job, Claim* claim) {
  const OutputSpec& spec = job.place.spec;
  return {.goal = job.place.holds_plaintext ? Goal::restore
                  : spec.updates            ? Goal::update
                                            : Goal::resume,
          .force = spec.force,
          .deletes = spec.deletes,
          .authenticates_all = spec.updates && job.lists_checksums,
          .ignores_case = ignores_case(spec.path, claim),
          .output = spec.path};
}

// Throws unless the tree was made from this input. The next manifest then keeps the tree's identity. Returns
// whether the input has moved.
bool take_over_origin(const TreeJob& job, TreeOrigin origin) {
  const OutputSpec& spec = job.place.spec;
  std::string& input = job.work.manifest.entries[0].data;
  const bool has_moved = origin.path != input;
  if (has_moved && !(spec.updates && spec.force)) {
    throw Error(
        ErrorKind::usage, spec.path.native(),
        fmt::format("cannot {}: it was made from {}", spec.updates ? "update" : "resume", origin.path),
        spec.updates ? "choose another --output, or add --force if the input is that folder, and has moved"
                     : "resume with that input, or choose another --output");
  }
  origin.path = input;
  input = origin.text();
  return has_moved;
}

void fail_folders_named_as_own_files(WorkList& work, const Path& tree) {
  const auto& entries = work.manifest.entries;
  for (const Path& own : {manifest_path(tree), envelope_inside(tree)}) {
    const auto index = narrow<std::uint64_t>(
        std::ranges::find(entries, own.filename().native(), &Entry::path) - entries.begin());
    if (index != work.size() && work.is_wanted(index, EntryKind::folder) && name_exists(own))
      work.fail(index, {ErrorKind::collision, work.name_of(index), "its name collides with " + own.native(),
                        "rename it"});
  }
}

// These two return nothing if the job is not to add to the tree.
std::optional<TreePlan> plan_for_encrypted_tree(const TreeJob& job, Claim* claim) {
  const OutputSpec& spec = job.place.spec;
  if (job.key_is_new) return std::nullopt;
  Manifest manifest = read_own_manifest(open_manifest(spec.path), job.key);
  if (manifest.complete && !spec.updates && !found_leftovers(claim)) return std::nullopt;
  const std::string header = identify(spec.path).first_header().bytes;
  const TreeOrigin origin = TreeOrigin::of(manifest, header);
  const bool has_moved = take_over_origin(job, origin);
  if (claim != nullptr) claim->check_can_replace(manifest_path(spec.path));

  const Folder tree(spec.path);
  std::optional<Manifest> present = manifest_after_interruption(tree, job.key, manifest, header);
  // After a killed job, a list may name what that job has deleted as well as what it has added.
  std::vector<const Manifest*> states{&manifest};
  if (present) states.push_back(&*present);
  if (spec.updates) check_the_list(job.work, states, spec.path, spec.deletes);
  if (present) {
    manifest = std::move(*present);
    manifest.entries[0].data = origin.text();
    manifest.previous = header;
    if (claim != nullptr) settle_interrupted_update(*claim, job.key, manifest);
  }

  fail_folders_named_as_own_files(job.work, spec.path);
  Published published = pair_up(job.work, std::move(manifest));
  published.is_outdated = has_moved || found_leftovers(claim) || present;
  if (spec.deletes && job.has_list) warn_of_gone_files_outside_the_list(job.work, published, job.console);
  survey_encrypted_tree(tree, job.work, !spec.updates, claim != nullptr, published);
  TreePlan plan{{job.work, std::move(published), policy_of(job, claim)}, true};
  if (!spec.force) check_for_accidents(job.work, plan.reconciliation);
  return plan;
}

// With --files-from, a job may also add to a folder that has no mark. It then leaves the folders that it
// finds as they were, and makes no mark.
std::optional<TreePlan> plan_for_plain_tree(const TreeJob& job, Claim* claim) {
  const Path& path = job.place.spec.path;
  const Path mark_path = incomplete_mark_path(path);
  const std::optional<IncompleteMark> mark = IncompleteMark::read(mark_path, job.work);
  if (!mark && link_status_of(mark_path)) {
    if (!job.has_list) return std::nullopt;
    throw Error(ErrorKind::exists, path.native(),
                "already exists, and is an incomplete tree from another input",
                fmt::format("complete it first, or remove {} to add to it as it is", mark_path.native()));
  }
  if (!mark && !job.has_list && !found_leftovers(claim)) return std::nullopt;

  const Folder tree(path);
  std::optional<FoundFolders> found;
  if (!mark && job.has_list) found.emplace(job.work, job.key, path).add(0, tree.file().status());
  Published published;
  published.copies.resize(job.work.size());
  for (std::uint64_t i = 1; i < job.work.size(); ++i) {
    if (job.work.items[i].skipped()) continue;
    const auto status = status_if_examinable(tree, job.work.entry(i).path);
    const Copy copy = status ? survey_plain_entry(tree, job.work, i, *status) : Copy::absent;
    published.copies[i] = copy;
    // Without a mark, the folder is ours only if a job was killed just after it had published all of it.
    if (!mark && !found && copy != Copy::sound) return std::nullopt;
    if (job.work.entry(i).kind != EntryKind::folder || !status) continue;
    if (copy == Copy::other) break;  // it may be a link, which must not be followed, and it ends the job
    if (found) found->add(i, *status);
    // A folder's mode may shut its owner out. This opens it until the job ends.
    if (!found && claim != nullptr) tree.make_folder(job.work.entry(i).path);
  }
  return TreePlan{{job.work, std::move(published), policy_of(job, claim)},
                  true,
                  false,
                  mark.value_or(IncompleteMark()),
                  std::move(found)};
}

void fail_entries_named_as_working_files(WorkList& work, const Path& tree) {
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (work.items[i].skipped() || !is_working_file(work.entry(i).path)) continue;
    work.fail(i, {ErrorKind::collision, work.name_of(i),
                  "its name is like those of the job's working files in " + tree.native(),
                  "leave it out with --exclude, or write to a new folder in there"});
  }
}

std::optional<TreePlan> plan_if_possible(const TreeJob& job, Claim* claim) {
  const Path& tree = job.place.spec.path;
  if (!link_status_of(tree)) return TreePlan{{job.work, {}, policy_of(job, claim)}};
  if (!may_add_to(job.place, job.has_list)) return std::nullopt;
  if (lies_inside(working_name_of(tree))) fail_entries_named_as_working_files(job.work, tree);
  if (job.place.holds_plaintext && (job.has_list || !is_empty_folder(tree)))
    return plan_for_plain_tree(job, claim);
  if (!is_empty_folder(tree)) return plan_for_encrypted_tree(job, claim);
  if (claim != nullptr && !job.place.holds_plaintext) claim->check_can_replace(tree);
  return TreePlan{{job.work, {}, policy_of(job, claim)}, true, true};
}

// A recipient cannot tell our tree from a stranger's, and holds it to the same limits.
void check_a_recipient_could_open(const TreeJob& job) {
  const OutputSpec& spec = job.place.spec;
  if (job.place.holds_plaintext ||
      !(spec.recipients.given() || may_be_a_strangers({spec.path, PathKind::tree}, job.key)))
    return;
  if (is_within_a_strangers_limits(job.work.manifest, [&](std::uint64_t index) {
        return job.work.items[index].action != Action::remove;
      }))
    return;
  throw Error(ErrorKind::unsupported, job.work.name,
              "has so many more symbolic links than files that a recipient would refuse it as a tree",
              "make a pack of it, with encrypt --pack, or leave the links out");
}

TreePlan plan_or_refuse(const TreeJob& job, Claim* claim) {
  std::optional<TreePlan> plan = plan_if_possible(job, claim);
  if (!plan) {
    if (claim != nullptr) claim->clear_useless_leftovers();
    throw name_taken_error(job.place, job.work.shape == Shape::plain_tree);
  }
  const bool is_new = !plan->adds_to_published || plan->fills_empty_folder;
  if (is_new && job.work.shape == Shape::plain_tree) check_has_more_than_links(job.work);
  check_a_recipient_could_open(job);
  for (const std::string& warning : plan->reconciliation.warnings()) job.console.warn(warning);
  return std::move(*plan);
}

}  // namespace

void check_tree_name(const OutputPlace& place, const Path& input, bool has_list, bool may_update,
                     const ProtectedPaths& paths) {
  const Path& tree = place.spec.path;
  paths.check(tree);
  paths.check(incomplete_mark_path(tree));
  try {
    ProtectedPaths output;
    output.add(tree, "the output");
    output.check(input / ".");
  } catch (const Error&) {
    throw Error(ErrorKind::usage, input.native(), "the input lies inside the output, " + tree.native(),
                "choose another --output");
  }
  if (link_status_of(tree) && !may_add_to(place, has_list)) throw name_taken_error(place, may_update);
}

TreePlan preview_tree(const TreeJob& job) { return plan_or_refuse(job, nullptr); }

TreePlan plan_tree(const TreeJob& job, Claim& claim) {
  const Path& tree = job.place.spec.path;
  if (!job.place.holds_plaintext) claim.staging().keep_key(link_status_of(tree) && !is_empty_folder(tree));
  return plan_or_refuse(job, &claim);
}

}  // namespace aes_cluster
