#pragma once

// The only code that deletes from a published tree. It goes by two authentic manifests, so any later job can
// finish what a killed one began.

#include "format/manifest.hpp"
#include "io/console.hpp"
#include "io/folder.hpp"

namespace aes_cluster {

// Deletes the files and folders that `old` lists and `next` does not. Whatever is not the very file that
// `old` describes stays, with a warning, and so does the folder that holds it.
void delete_dropped_entries(const Folder& tree, const Manifest& old, const Manifest& next, Console& console);

// A last guard for a job that may not delete: throws if that call would.
void check_deletes_nothing(const Manifest& old, const Manifest& next);

}  // namespace aes_cluster
