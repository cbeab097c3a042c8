#pragma once

// Who may use a file that the library writes. It has no input whose permissions it could take over.

#include "io/console.hpp"
#include "io/metadata.hpp"

namespace aes_cluster {

// Gives a finished partial file the permissions, the group and the ACL of the file that it is to replace, or
// else the permissions of any new file. Returns the metadata to publish it with. What it cannot keep draws a
// warning, and lets nobody in who was shut out.
Metadata prepare_access(const Path& partial, const Path& target, Console& console);

// If the data has an ACL, this gives it to the envelope, which its readers need too.
void share_acl(const Path& data, const Path& envelope, Console& console);

// What the umask leaves of the rights to read and write.
mode_t mode_of_a_new_file();

}  // namespace aes_cluster
