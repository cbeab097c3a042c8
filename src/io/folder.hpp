#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"
#include "io/metadata.hpp"

namespace aes_cluster {

// An open directory, and the tree below it by relative paths; "" is the directory itself. The last part of a
// path is never followed if it is a link. That the parts before it are folders is for the caller to know.
// Only a tree that is read may be told to follow links.
class Folder {
 public:
  // Return true from a folder's visit to enter it.
  using Visitor = std::function<bool(const std::string& path, const FileStatus& status)>;
  using FaultHandler = std::function<void(const std::string& path, const Error& error)>;

  // Errors call it `name`.
  Folder(const Path& path, const Path& name) : file_(File::open(path, O_RDONLY | O_DIRECTORY, name)) {}
  explicit Folder(const Path& path) : Folder(path, path) {}

  // From now on, a link stands for what it points to, unless that is not there.
  void follow_links(bool follows) { follows_links_ = follows; }
  [[nodiscard]] bool follows_links() const { return follows_links_; }

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::string name_of(std::string_view path) const;

  [[nodiscard]] File open(const std::string& path, int flags) const;
  // Opens a file that this program wrote, even if the permissions that it was given shut its owner out.
  [[nodiscard]] File open_as_owner(const std::string& path, int flags) const;
  [[nodiscard]] std::optional<FileStatus> status_of(const std::string& path) const;
  [[nodiscard]] std::string read_link(const std::string& path) const;
  // A file that has gone has none.
  [[nodiscard]] ExtendedAttributes extended_attributes_of(const std::string& path, mode_t mode) const;
  // The paths of what a folder holds, in order.
  [[nodiscard]] std::vector<std::string> list(const std::string& path) const;
  // Everything below the directory, each folder's names in order. A fault does not end the walk.
  void walk(const Visitor& visit, const FaultHandler& on_fault) const;

  // Leaves a real folder there, open to its owner. Returns false if it was there already.
  bool make_folder(const std::string& path) const;
  // An equal link may be there already.
  void make_link(const std::string& path, const std::string& target, timespec modified) const;
  void set_link_owner(const std::string& path, uid_t owner, gid_t group) const;
  void make_hard_link(const std::string& path, const std::string& first_name) const;
  // Gives a file a name that must be free.
  void rename(const std::string& path, const std::string& new_path) const;
  // Moves a file to the same path in `other`.
  void move(const std::string& path, const Folder& other, bool replace) const;
  // Removes a file, or a folder with all that it holds, if there is one.
  void remove(const std::string& path) const;
  // Returns false, and leaves it, if the folder holds anything.
  [[nodiscard]] bool remove_empty_folder(const std::string& path) const;
  // Flushes the whole file system, which for many small files is far quicker than a sync of each. It reports
  // errors from Linux 5.8 on.
  void sync_all() const;

 private:
  void walk_below(const std::string& path, const Visitor& visit, const FaultHandler& on_fault) const;
  [[nodiscard]] int link_flag() const { return follows_links_ ? 0 : O_NOFOLLOW; }

  File file_;
  bool follows_links_ = false;
};

// "a" for "a/b", and "" for "a".
std::string_view parent_of(std::string_view path);

// Gives a folder's owner all rights to it.
void open_up_folder(const Path& path);
// Removes a file, or a folder with all that it holds, if there is one.
void remove_tree(const Path& path);

// Returns whether the file now has this second name, which must be free.
bool try_hard_link(const Path& from, const Path& to);

// Renames unless the new name is taken, and returns 0 or an errno. Without RENAME_NOREPLACE, which many
// network and FUSE file systems lack, it looks first and renames then.
int rename_if_free(int from_folder, const char* from, int to_folder, const char* to);

}  // namespace aes_cluster
