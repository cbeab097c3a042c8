#include <mutex>

#include "io/file_version.hpp"
#include "job/inputs/file_input.hpp"
#include "job/outputs/output.hpp"
#include "job/tree_differences.hpp"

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

// For verify --against: the plaintext is compared with the original, and nothing is written.
class FileComparison final : public Output {
 public:
  explicit FileComparison(const OutputContext& context)
      : work_(context.work),
        path_(context.spec.input.against),
        original_({path_}, Operation::encrypt, "the original") {}

  void claim(ProtectedPaths& paths) override { original_.open(paths); }
  [[nodiscard]] std::string describe() const override { return original_.describe(); }
  bool join(const std::string& description) override { return original_.join(description); }
  [[nodiscard]] std::string name_of(std::uint64_t /*index*/) const override { return path_; }

  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override {
    auto comparing = make_comparing_writer(original_.open_store(request.stores.for_reading()),
                                           original_.size(), difference_between(work_.name, path_));
    return std::make_unique<OriginalWriter>(
        std::move(comparing), [this] { return original_.check_unchanged(); }, false);
  }

  void publish(const std::optional<Error>& damage) override {
    Output::publish(damage);
    if (const std::uint64_t size = work_.single->plan.output_size(); size != original_.size())
      throw difference_between(work_.name, path_)(size);
  }

 private:
  const WorkList& work_;
  Path path_;
  FileInput original_;
};

class TreeComparison final : public Output {
 public:
  explicit TreeComparison(const OutputContext& context)
      : work_(context.work), spec_(context.spec.input), dry_run_(context.spec.output.dry_run) {}

  void claim(ProtectedPaths& paths) override {
    root_.emplace(spec_.against);
    paths.add(spec_.against, "the original");
  }

  void prepare() override {
    for (std::uint64_t i = 0; i < work_.size(); ++i) versions_.push_back(version_of(i));
    for (const TreeDifference& found : find_differences(*root_, TreeSide::plain, work_))
      work_.failures.push_back(found.error);
    // A real run examines each file when it opens it.
    for (std::uint64_t i = 0; dry_run_ && i < work_.size(); ++i) {
      if (const auto found = work_.is_waiting_file(i) ? difference_at(i) : std::nullopt)
        work_.fail(i, found->error);
    }
  }

  [[nodiscard]] std::string describe() const override { return FileIdentity::of(root_->file()).text(); }
  bool join(const std::string& description) override {
    return FileIdentity::of(root_.emplace(spec_.against).file()).matches(description);
  }
  [[nodiscard]] std::string name_of(std::uint64_t /*index*/) const override { return spec_.against; }

  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override try {
    const Entry& entry = work_.entry(request.index);
    if (const auto difference = difference_at(request.index)) throw Error(difference->error);
    std::unique_ptr<PosixStore> store = request.stores.for_reading()(root_->open(entry.path, O_RDONLY));
    const File& file = store->file();
    const FileStatus before = file.status();
    wait_until_changes_show(before.st_mtim, before.st_ctim);
    const auto check = [&file, &entry, stamp = stamp_of(before), had_writer = has_writer(file)] {
      if (stamp_of(file.status()) != stamp) throw changed_error(file.name());
      check_ends_at(file, entry.size);
      return had_writer || has_writer(file);
    };
    const DifferenceError difference = difference_between(work_.encrypted_name(request.index), file.name());
    std::unique_ptr<Writer> comparing = make_comparing_writer(std::move(store), entry.size, difference);
    if (const Extents* const extents = work_.extents_of(request.index))
      comparing =
          make_sparse_writer(std::move(comparing), *extents, holes_to_compare(file, *extents, entry.size));
    return std::make_unique<OriginalWriter>(std::move(comparing), check, true);
  } catch (const Error& error) {
    return std::make_unique<OriginalWriter>(error);
  }

  // The original may be deleted next, so what was compared early must still be the same, and nothing new.
  void publish(const std::optional<Error>& /*damage*/) override {
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      if (!work_.items[i].skipped() && version_of(i) != versions_[i])
        work_.fail(i, changed_error(root_->name_of(work_.entry(i).path)));
    }
  }

 private:
  [[nodiscard]] std::optional<TreeDifference> difference_at(std::uint64_t index) const {
    const Entry& entry = work_.entry(index);
    return difference_of(*root_, TreeSide::plain, entry, root_->status_of(entry.path));
  }

  [[nodiscard]] std::size_t version_of(std::uint64_t index) const try {
    const Entry& entry = work_.entry(index);
    if (work_.items[index].skipped() || (entry.kind == EntryKind::folder && !spec_.files_from.empty()))
      return 0;
    const auto status = root_->status_of(entry.path);
    return status ? std::hash<std::string>()(stamp_of(*status)) : 0;
  } catch (const Error&) {
    return 0;  // the comparison itself reports what cannot be examined
  }

  WorkList& work_;
  const InputSpec& spec_;
  bool dry_run_;
  std::vector<std::size_t> versions_;  // of each entry of the original, before the work
  std::optional<Folder> root_;
};

}  // namespace

std::unique_ptr<Output> make_file_comparison(const OutputContext& context) {
  return std::make_unique<FileComparison>(context);
}

std::unique_ptr<Output> make_tree_comparison(const OutputContext& context) {
  return std::make_unique<TreeComparison>(context);
}

}  // namespace aes_cluster
