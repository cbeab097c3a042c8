#include "job/inputs/tree_input.hpp"

#include "io/file_version.hpp"
#include "mpi/serialize.hpp"

namespace aes_cluster {
namespace {

class TreeFileReader final : public ItemReader {
 public:
  // `size` is what the file has now, and `check` throws if it is no longer the file that was listed.
  TreeFileReader(std::unique_ptr<PosixStore> store, std::uint64_t size,
                 std::function<void(const File&)> check)
      : store_(std::move(store)), size_(size), check_(std::move(check)) {}

  std::optional<Fragment> read(const Plan& plan, Range units, Bytes buffer) override {
    const Fragment fragment = plan.fragment(units);
    read_or_zeros(*store_, size_, fragment.input.begin, buffer.first(fragment.input.size()));
    return fragment;
  }
  [[nodiscard]] bool check_unchanged() const override {
    check_(store_->file());
    return false;
  }

 private:
  std::unique_ptr<PosixStore> store_;
  std::uint64_t size_;
  std::function<void(const File&)> check_;
};

}  // namespace

void TreeInput::open(ProtectedPaths& paths) {
  root_.emplace(spec_.path);
  paths.add(spec_.path, "the input");
}

std::string TreeInput::describe() const { return describe_folder(*root_); }

bool TreeInput::join(const std::string& description) {
  return is_described_by(root_.emplace(spec_.path), description);
}

std::string describe_folder(const Folder& folder) {
  const FileIdentity identity = FileIdentity::of(folder.file());
  return serialize(identity.stamp, identity.place);
}

bool is_described_by(const Folder& folder, const std::string& description) {
  FileIdentity identity;
  deserialize(description, identity.stamp, identity.place);
  return FileIdentity::of(folder.file()).matches(identity);
}

std::unique_ptr<ItemReader> read_plain_file(File file, const Entry& entry, const StoreMaker& maker) {
  wait_until_changes_show(entry.modified, entry.changed);
  return std::make_unique<TreeFileReader>(maker(std::move(file)), entry.size, [&entry](const File& opened) {
    const FileStatus status = opened.status();
    if (!S_ISREG(status.st_mode) || !entry.same_version(Entry::from("", EntryKind::file, status)))
      throw changed_error(opened.name());
    check_ends_at(opened, entry.size);
    if (has_writer(opened)) throw open_for_writing_error(opened.name());
  });
}

// The tags show any change to the bytes that are read, so only the header and the size need a check.
std::unique_ptr<ItemReader> read_encrypted_file(File file, const Entry& entry, const StoreMaker& maker,
                                                bool any_size) {
  if (!has_header_of(file, entry)) {
    throw Error(
        ErrorKind::damaged, file.name(),
        "is not the file that the manifest lists: it was swapped or replaced, or its header is damaged",
        "restore it from another copy of the tree");
  }
  const std::uint64_t size = any_size ? size_of(file.status()) : entry.encrypted_size();
  return std::make_unique<TreeFileReader>(maker(std::move(file)), size, [size](const File& opened) {
    if (size_of(opened.status()) != size) throw changed_error(opened.name());
  });
}

bool has_header_of(const File& file, const Entry& entry) {
  std::string header(entry.data.size(), '\0');
  return file.read_up_to(0, writable_bytes(header)) == header.size() && header == entry.data;
}

}  // namespace aes_cluster
