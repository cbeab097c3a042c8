#include <fmt/core.h>

#include "core/openssl.hpp"
#include "core/serialize.hpp"
#include "inputs/plain_tree_input.hpp"
#include "pack/examine.hpp"
#include "pack/tar_store.hpp"

namespace aes_cluster {
namespace {

// A tree that is encrypted as one message, its tar. A message is whole or absent, so any entry that fails
// ends the job.
class PackingInput final : public Input {
 public:
  explicit PackingInput(const InputRequest& request)
      : path_(request.spec.path), dry_run_(request.dry_run), source_(request) {}

  void open(ProtectedPaths& paths) override {
    check_has_libarchive();
    source_.open(paths);
  }

  WorkList list(const JobKey& /*key*/, Console& console) override {
    console_ = &console;
    EntryMaker entries(source_.root(), std::filesystem::canonical(path_), true);
    tree_ = source_.scan(entries);
    check_has_more_than_links(tree_);
    index_.manifest = std::exchange(tree_.manifest, {});
    index_.layout.root_name = root_name();
    for (const Error& error : examine_for_pack(source_.root(), index_, !dry_run_))
      tree_.failures.push_back(error);
    throw_failures();
    for (const std::string& warning : entries.warnings()) console.warn(warning);
    start_ = lay_out_pack(index_);

    WorkList work(
        contents_of_message(path_.native(), cobblestone_layout(Direction::encrypt, index_.layout.tar_bytes)));
    work.stamp = "a pack" + sha256_hex(start_);  // the index has every entry's size and times
    return work;
  }

  void conclude(WorkList& /*work*/) override {
    tree_.manifest = std::move(index_.manifest);
    // The file of a hard link is checked under its first name.
    for (std::uint64_t i = 0; i < tree_.size(); ++i) {
      if (tree_.entry(i).kind == EntryKind::hard_link) tree_.items[i].action = Action::skip;
    }
    source_.conclude(tree_);
    index_.manifest = std::move(tree_.manifest);
    throw_failures();
  }

  [[nodiscard]] std::string describe() const override { return serialize(source_.describe(), start_); }
  bool join(const std::string& description) override {
    std::string identity;
    deserialize(description, identity, start_);
    if (!source_.join(identity)) return false;
    index_ = parse_pack_index(start_, path_.native());
    return true;
  }

  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& /*work*/, std::uint64_t /*index*/,
                                                 const StoreMaker& maker) override {
    const auto tar = std::make_shared<TarStore>(source_.root(), index_, start_, maker);
    return std::make_unique<StoreReader>(tar, unbounded, [tar] {
      tar->check_unchanged();
      return false;
    });
  }
  [[nodiscard]] Path stored_in(const WorkList& /*work*/, std::uint64_t /*index*/) const override {
    const auto largest = std::ranges::max_element(
        index_.layout.members, {}, [](const PackMember& member) { return member.data.size(); });
    const Entry& entry =
        index_.manifest.entries[narrow<std::size_t>(largest - index_.layout.members.begin())];
    return entry.kind == EntryKind::file ? source_.root().name_of(entry.path) : "";
  }
  [[nodiscard]] const Manifest* packed_entries() const override { return &index_.manifest; }
  [[nodiscard]] std::vector<const Entry*> plain_files(const WorkList& /*work*/) const override {
    std::vector<const Entry*> files;
    for (const Entry& entry : index_.manifest.entries) {
      if (entry.kind == EntryKind::file || entry.kind == EntryKind::hard_link) files.push_back(&entry);
    }
    return files;
  }
  [[nodiscard]] std::vector<Error> failures() const override { return tree_.failures; }

 private:
  [[nodiscard]] std::string root_name() const {
    for (const Path& path : {folder_of(path_ / ""), std::filesystem::canonical(path_)}) {
      if (is_plain_name(path.filename().native())) return path.filename();
    }
    return "root";
  }

  void throw_failures() const {
    if (tree_.failures.empty()) return;
    console_->tell_failures(tree_.failures);
    throw sum_of_failures(tree_.name, "no pack was made, because of ", tree_.failures);
  }

  Path path_;
  bool dry_run_;
  PlainTreeInput source_;
  PackIndex index_;
  std::string start_;  // what comes before the first member
  // These two are on rank 0.
  WorkList tree_;  // its manifest is in the index
  Console* console_ = nullptr;
};

}  // namespace

std::unique_ptr<Input> make_packing_input(const InputRequest& request) {
  return std::make_unique<PackingInput>(request);
}

}  // namespace aes_cluster
