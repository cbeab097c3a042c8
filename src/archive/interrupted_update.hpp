#pragma once

// An update replaces a tree's files one by one, and its manifest last. If it was killed in between, the next
// manifest is still among its working files. It serves only to recognise what that job had done, so it can
// bring nothing about that the disk does not show.

#include "archive/contents.hpp"
#include "io/console.hpp"
#include "io/folder.hpp"

namespace aes_cluster {

// The file that a killed update has left, whichever tree that was for.
std::optional<Path> find_next_manifest(const Path& tree);

// The manifest that lists each entry in the state that it has, old or new. Nothing unless an update of this
// very manifest was killed. `header` is that of the file that held `published`. This changes nothing on the
// disk.
std::optional<Manifest> manifest_after_interruption(const Folder& tree, const JobKey& key,
                                                    const Manifest& published, std::string_view header);

// The same for a reader, which takes what it can get.
void allow_for_interrupted_update(const Folder& tree, const JobKey& key, Contents& contents,
                                  Console& console);

}  // namespace aes_cluster
