#pragma once

// A file that lies inside an encrypted tree is part of that tree, however it is named to a command.
//
// A manifest alone does not make a folder a tree, since a stranger may have left one in /tmp, and a user may
// keep a copy of one at home. The folder must also have a tree's usual name, NAME.enc. Under any other name,
// the manifest must belong to the folder's owner or to this user, the key must open it, and some file that it
// lists must be there.

#include "archive/archive.hpp"

namespace aes_cluster {

// The envelope that opens some data: its own, or else that of the tree that it lies in. If neither exists,
// this is the place of its own.
Path envelope_to_open(const Location& data);

// For data that the key opens, and that has this header. If it lies in a tree whose manifest does not list it
// there, this throws, or warns a reader that takes what it can get. The last few manifests are kept, so that
// many files of one tree cost one reading. Thread-safe.
void check_as_member(const Location& data, std::string_view header, const JobKey& key, const Reading& reading,
                     Console& console);

// Throws if an output of this name would lie inside an encrypted tree. Until there is a key, which may be
// null, only a tree with a usual name is noticed.
void check_outside_trees(const Path& output, const JobKey* key);

}  // namespace aes_cluster
