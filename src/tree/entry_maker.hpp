#pragma once

#include "tree/sieve.hpp"

namespace aes_cluster {

// Makes the manifest's entries for a plaintext tree, and counts what a manifest cannot keep.
class EntryMaker {
 public:
  EntryMaker(const Folder& root, Path real_root, bool for_pack)
      : root_(root), real_root_(std::move(real_root)), for_pack_(for_pack) {}

  [[nodiscard]] Sieve& sieve() { return sieve_; }
  // Throws for a file that is too large. The sieve has taken out the special files.
  Entry make(const std::string& path, const FileStatus& status);
  // Finds the mount points and the ACLs. An ACL is dropped, so this narrows each mode until it gives nobody
  // more than the ACL did. An entry that cannot be examined fails.
  void examine(WorkList& work);
  // One for each kind of thing that is not kept.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  Entry make_link(const std::string& path, const FileStatus& status);

  const Folder& root_;
  Sieve sieve_{root_};
  Path real_root_;
  bool for_pack_;
  Tally outside_links_{
      "a symbolic link that leads out of the tree is saved, but what it points to is not, without "
      "--follow-links"};
  Tally hard_links_{"hard links are not kept, so each name comes back as a file of its own"};
  Tally acls_{"ACLs are not kept, so the users and groups that they name lose their access"};
  Tally attributes_{"extended attributes are not kept"};
};

}  // namespace aes_cluster
