#include <fmt/core.h>

#include "job/inputs/plain_tree_input.hpp"
#include "mpi/serialize.hpp"
#include "pack/examine.hpp"
#include "pack/tar_store.hpp"

namespace aes_cluster {
namespace {

// A tree that is encrypted as one message, its tar. A message is whole or absent, so any entry that fails
// ends the job.
class PackingInput final : public PlainTreeInput {
 public:
  using PlainTreeInput::PlainTreeInput;

  void open(ProtectedPaths& paths) override {
    check_has_libarchive();
    PlainTreeInput::open(paths);
  }

  WorkList list(const JobKey& key, Console& console) override {
    console_ = &console;
    EntryMaker entries(*root_, std::filesystem::canonical(spec_.path), true);
    tree_ = list_entries(entries);
    index_.manifest = std::exchange(tree_.manifest, {});
    index_.layout.root_name = root_name();
    for (const Error& error : examine_for_pack(*root_, index_)) tree_.failures.push_back(error);
    throw_failures();
    for (const std::string& warning : entries.warnings()) console.warn(warning);
    start_ = lay_out_pack(index_);

    WorkList work = list_single_message(spec_.path, Direction::encrypt, *key.format, "");
    set_input_size(work.single->plan, index_.layout.tar_bytes, work.name);
    work.single->stamp = "a pack" + sha256_hex(start_);  // the index has every entry's size and times
    return work;
  }

  void conclude(WorkList& /*work*/) override {
    tree_.manifest = std::move(index_.manifest);
    // The file of a hard link is checked under its first name.
    for (std::uint64_t i = 0; i < tree_.size(); ++i) {
      if (tree_.entry(i).kind == EntryKind::hard_link) tree_.items[i].state = Item::State::skipped;
    }
    PlainTreeInput::conclude(tree_);
    index_.manifest = std::move(tree_.manifest);
    throw_failures();
  }

  [[nodiscard]] std::string describe() const override { return serialize(TreeInput::describe(), start_); }
  bool join(const std::string& description) override {
    std::string identity;
    deserialize(description, identity, start_);
    if (!TreeInput::join(identity)) return false;
    index_ = parse_pack_index(start_, spec_.path.native());
    return true;
  }

  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& /*work*/, std::uint64_t /*index*/,
                                                 const StoreMaker& maker) override {
    const auto tar = std::make_shared<TarStore>(*root_, index_, start_, maker);
    return std::make_unique<StoreReader>(tar, unbounded, [tar] {
      tar->check_unchanged();
      return false;
    });
  }
  [[nodiscard]] std::string name_of(const WorkList& work, std::uint64_t /*index*/) const override {
    return work.name;
  }
  [[nodiscard]] Path stored_in(const WorkList& /*work*/, std::uint64_t /*index*/) const override {
    const auto largest = std::ranges::max_element(
        index_.layout.members, {}, [](const PackMember& member) { return member.data.size(); });
    const Entry& entry =
        index_.manifest.entries[narrow<std::size_t>(largest - index_.layout.members.begin())];
    return entry.kind == EntryKind::file ? root_->name_of(entry.path) : "";
  }
  [[nodiscard]] std::vector<const Entry*> plain_files(const WorkList& /*work*/) const override {
    std::vector<const Entry*> files;
    for (const Entry& entry : index_.manifest.entries) {
      if (entry.kind == EntryKind::file || entry.kind == EntryKind::hard_link) files.push_back(&entry);
    }
    return files;
  }

 private:
  [[nodiscard]] std::string root_name() const {
    for (const Path& path : {folder_of(spec_.path / ""), std::filesystem::canonical(spec_.path)}) {
      if (is_plain_name(path.filename().native())) return path.filename();
    }
    return "root";
  }

  void throw_failures() const {
    if (tree_.failures.empty()) return;
    for (const Error& failure : tree_.failures) console_->warn(failure.what());
    const Error& worst = *std::ranges::max_element(tree_.failures, {}, &Error::code);
    const std::size_t count = tree_.failures.size();
    throw Error(fmt::format("{}: no pack was made, because of {} failure{}", tree_.name, count,
                            count == 1 ? "" : "s"),
                worst.details());
  }

  PackIndex index_;
  std::string start_;  // what comes before the first member
  // These two are on rank 0.
  WorkList tree_;  // its manifest is in the index
  Console* console_ = nullptr;
};

}  // namespace

std::unique_ptr<Input> make_packing_input(const JobSpec& spec) {
  return std::make_unique<PackingInput>(spec.input, spec.key_file);
}

}  // namespace aes_cluster
