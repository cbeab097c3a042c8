#include <mutex>

#include "archive/tree_differences.hpp"
#include "io/file_version.hpp"
#include "outputs/metadata_comparison.hpp"
#include "outputs/output.hpp"
#include "tree/original.hpp"

namespace aes_cluster {
namespace {

// Compares with an original, and checks at the end that the original has not changed.
class OriginalWriter final : public Writer {
 public:
  // `check` works as ItemReader::check_unchanged does. With `goes_on`, a difference is thrown only by
  // `close`, so that the rest of the item is still searched for damage.
  OriginalWriter(std::unique_ptr<Writer> comparing, std::function<bool()> check, bool goes_on)
      : comparing_(std::move(comparing)), check_(std::move(check)), goes_on_(goes_on) {}
  // For an original that is known to differ.
  explicit OriginalWriter(const Error& difference) : failure_(difference) {}

  void put(std::uint64_t offset, ConstBytes bytes) override try {
    if (comparing_) comparing_->put(offset, bytes);
  } catch (const Error& error) {
    if (!goes_on_) throw;
    const std::lock_guard lock(mutex_);
    if (offset < failed_at_) failure_ = error;
    failed_at_ = std::min(failed_at_, offset);
  }
  void close() override {
    doubtful_ = check_ && check_();
    if (failure_) throw Error(*failure_);
  }
  [[nodiscard]] bool is_doubtful() const override { return doubtful_; }
  [[nodiscard]] Phase phase() const override { return Phase::read; }

 private:
  std::unique_ptr<Writer> comparing_;
  std::function<bool()> check_;
  bool goes_on_ = false;
  bool doubtful_ = false;
  std::mutex mutex_;
  std::optional<Error> failure_;
  std::uint64_t failed_at_ = unbounded;
};

DifferenceError difference_between(std::string input, std::string original) {
  return [input = std::move(input), original = std::move(original)](std::uint64_t at) {
    return difference_error(input, original, at);
  };
}

class FileComparison final : public Destination, public Publisher {
 public:
  FileComparison(const WorkList& work, const Path& original) : work_(work), original_(original, false) {}

  [[nodiscard]] StoredMessage& original() { return original_; }
  [[nodiscard]] std::string describe() const override { return original_.describe(); }
  [[nodiscard]] std::string name_of(std::uint64_t /*index*/) const override { return original_.path(); }

  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override {
    auto comparing = make_comparing_writer(original_.open_watched_store(request.stores.for_reading()),
                                           original_.size(), difference_between(work_.name, name_of(0)));
    return std::make_unique<OriginalWriter>(
        std::move(comparing), [this] { return original_.check_unchanged(); }, false);
  }

  std::vector<TreeChange> publish(const Outcome& outcome) override {
    Publisher::publish(outcome);
    if (const std::uint64_t size = outcome.layout.output_size(); size != original_.size())
      throw difference_error(work_.name, name_of(0), size);
    return {};
  }

 private:
  const WorkList& work_;
  StoredMessage original_;
};

class TreeComparison final : public Destination {
 public:
  TreeComparison(const WorkList& work, const OriginalTree& original) : work_(work), root_(original.path) {
    root_.follow_links(original.follows_links);
  }

  [[nodiscard]] const Folder& root() const { return root_; }
  [[nodiscard]] std::string describe() const override { return FileIdentity::of(root_.file()).text(); }
  [[nodiscard]] std::string name_of(std::uint64_t /*index*/) const override { return root_.name_of(""); }

  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override try {
    if (work_.items[request.index].action == Action::accept) return nullptr;
    const Entry& entry = work_.entry(request.index);
    if (const auto difference = difference_at(request.index)) throw Error(difference->error);
    std::unique_ptr<PosixStore> store = request.stores.for_reading()(root_.open(entry.path, O_RDONLY));
    const File& file = store->file();
    const FileStatus before = file.status();
    wait_until_changes_show(before.st_mtim, before.st_ctim);
    const auto check = [&file, &entry, stamp = stamp_of(before), had_writer = has_writer(file)] {
      if (stamp_of(file.status()) != stamp) throw changed_error(file.name());
      check_ends_at(file, entry.size);
      return had_writer || has_writer(file);
    };
    const DifferenceError difference = difference_between(work_.name_of(request.index), file.name());
    std::unique_ptr<Writer> comparing = make_comparing_writer(std::move(store), entry.size, difference);
    if (const Extents* const extents = work_.extents_of(request.index))
      comparing = make_sparse_comparison(std::move(comparing), *extents, entry.size, file);
    return std::make_unique<OriginalWriter>(std::move(comparing), check, true);
  } catch (const Error& error) {
    return std::make_unique<OriginalWriter>(error);
  }

  [[nodiscard]] std::optional<TreeDifference> difference_at(std::uint64_t index) const {
    const Entry& entry = work_.entry(index);
    return difference_of(root_, TreeSide::plain, entry, root_.status_of(entry.path));
  }

 private:
  const WorkList& work_;
  Folder root_;
};

// The original may be deleted next, so what was compared early must still be the same at the end, and nothing
// new.
class OriginalWatcher final : public Publisher {
 public:
  // The folder must outlive this.
  OriginalWatcher(WorkList& work, const Folder& root, bool compares_metadata, Console& console)
      : work_(work), root_(root), compares_metadata_(compares_metadata), console_(console) {
    for (std::uint64_t i = 0; i < work_.size(); ++i) versions_.push_back(version_of(i));
  }

  std::vector<TreeChange> publish(const Outcome& /*outcome*/) override {
    fail_what_has_changed();
    if (compares_metadata_) {
      compare_pack_metadata(work_, root_, console_);
      fail_what_has_changed();
    }
    return {};
  }

 private:
  void fail_what_has_changed() {
    std::vector<std::uint64_t> changed;
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      if (work_.selection.excludes(work_.entry(i).path)) continue;  // perhaps only since the first look
      if (!work_.items[i].skipped() && version_of(i) != versions_[i]) changed.push_back(i);
    }
    for (const std::uint64_t i : without_harmless_changes(root_, work_, changed))
      work_.fail(i, changed_error(root_.name_of(work_.entry(i).path)));
  }

  [[nodiscard]] std::size_t version_of(std::uint64_t index) const try {
    const Entry& entry = work_.entry(index);
    if (work_.items[index].skipped() || !work_.selection.takes_all_of(entry.path)) return 0;
    const auto status = root_.status_of(entry.path);
    return status ? std::hash<std::string>()(stamp_of(*status)) : 0;
  } catch (const Error&) {
    return 0;  // the comparison itself reports what cannot be examined
  }

  WorkList& work_;
  const Folder& root_;
  bool compares_metadata_;
  Console& console_;

  std::vector<std::size_t> versions_;  // of each entry of the original, before the work
};

}  // namespace

Output make_file_comparison(const WorkList& work, const Path& original) {
  const auto comparison = std::make_shared<FileComparison>(work, original);
  comparison->original().watch();
  return {comparison, comparison};
}

Output make_tree_comparison(WorkList& work, const OriginalTree& original, bool examines_files,
                            Console& console) {
  const auto comparison = std::make_shared<TreeComparison>(work, original);
  const auto watcher = std::make_shared<OriginalWatcher>(
      work, comparison->root(), work.shape == Shape::pack && !original.contents_only, console);
  compare_names(comparison->root(), work, console);
  for (std::uint64_t i = 0; examines_files && i < work.size(); ++i) {
    if (work.items[i].action == Action::accept) continue;
    if (const auto found = work.is_pending_file(i) ? comparison->difference_at(i) : std::nullopt)
      work.fail(i, found->error);
  }
  return {comparison, watcher};
}

std::shared_ptr<Destination> join_file_comparison(const WorkList& work, const Path& original,
                                                  const std::string& description) {
  const auto comparison = std::make_shared<FileComparison>(work, original);
  return comparison->original().join(description) ? comparison : nullptr;
}

std::shared_ptr<Destination> join_tree_comparison(const WorkList& work, const OriginalTree& original,
                                                  const std::string& description) {
  const auto comparison = std::make_shared<TreeComparison>(work, original);
  return FileIdentity::of(comparison->root().file()).matches(description) ? comparison : nullptr;
}

}  // namespace aes_cluster
