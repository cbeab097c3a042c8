#pragma once

// Carries out on the disk what `reconcile` has decided, apart from the files' bytes.

#include "tree/partial_tree.hpp"
#include "tree/published_tree.hpp"

namespace aes_cluster {

// What rank 0 works with while it builds a tree.
struct TreeBuild {
  WorkList& work;
  TreePlan& plan;
  PartialTree& tree;
  Claim& claim;
  Console& console;
};

// Before the work: leaves in the partial tree just the folders that are wanted, and the files that are
// resumed.
void prepare_partial_tree(const TreeBuild& build, bool is_resumed);

// An earlier job's work on a file failed its proof with `error`. This starts the file again, or fails it.
void restart_file(const TreeBuild& build, std::uint64_t index, const Error& error);

// These two add what the tree needs besides its files, and publish it or move it into the published one.
void commit_encrypted_tree(const TreeBuild& build, const OutputKey& key,
                           const std::function<void()>& save_checkpoint);
// If the tree lacks anything, the mark OUTPUT.aes_cluster-incomplete stands beside it afterwards.
void commit_plain_tree(const TreeBuild& build, const std::function<void()>& save_checkpoint);

// Gives a tree whose update was killed the manifest that lists it as it is, so that it no longer needs that
// job's.
void settle_interrupted_update(Claim& claim, const JobKey& key, const Manifest& manifest);

// ---- What the two commits share

inline std::string salvaged_path(const Entry& entry) { return entry.path + ".salvaged"; }

// Removes from the partial tree what has failed, but for the files that have been renamed as salvaged.
void remove_failed_files(const TreeBuild& build);

// Calls `finish` for each folder for which `is_wanted` holds, and syncs the tree if it is to be `durable`.
void finish_folders(const Folder& tree, const Manifest& manifest, bool durable,
                    const std::function<bool(std::uint64_t index)>& is_wanted,
                    const std::function<void(std::uint64_t index, const File& folder)>& finish);

}  // namespace aes_cluster
