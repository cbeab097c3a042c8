#pragma once

// Looks at what an output tree holds already, and hands that to `reconcile`.

#include "envelope/claim.hpp"
#include "tree/found_folders.hpp"
#include "tree/incomplete_mark.hpp"
#include "tree/reconcile.hpp"

namespace aes_cluster {

// A job on a tree, as far as its output is concerned.
struct TreeJob {
  OutputPlace place;
  WorkList& work;
  const JobKey& key;        // of the encrypted side
  bool has_list = false;    // --files-from
  bool key_is_new = false;  // it was drawn for this job's recipients, so no published tree has it
  bool lists_checksums = false;
  Console& console;
};

// What a job is to do about its output tree.
struct TreePlan {
  Reconciliation reconciliation;
  bool adds_to_published = false;
  bool fills_empty_folder = false;  // then it adds to that
  // These two are for a restore. The second is there if it adds to a folder that has no mark.
  IncompleteMark mark{};
  std::optional<FoundFolders> found_folders{};
};

// Throws unless the name is free, or is that of a folder which the job may add to, as far as can be told
// without the key. `may_update` says whether the refusal should suggest --update.
void check_tree_name(const OutputPlace& place, const Path& input, bool has_list, bool may_update,
                     const ProtectedPaths& paths);

// For a dry run: it changes nothing.
TreePlan preview_tree(const TreeJob& job);
// This first settles an update that was killed, and opens the published folders to their owner.
TreePlan plan_tree(const TreeJob& job, Claim& claim);

}  // namespace aes_cluster
