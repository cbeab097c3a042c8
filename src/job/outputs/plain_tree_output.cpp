#include <fmt/core.h>

#include "format/incomplete_mark.hpp"
#include "job/outputs/found_folders.hpp"
#include "job/outputs/pack_extras.hpp"
#include "job/outputs/tree_output.hpp"
#include "job/tree_differences.hpp"

namespace aes_cluster {
namespace {

// A decrypted tree. If it lacks anything, the mark OUTPUT.aes_cluster-incomplete stands beside it.
//
// With --files-from, a job may also add to a folder that has no mark. It then replaces nothing, leaves the
// folders that it finds as they were, and makes no mark.
class PlainTreeOutput final : public TreeOutput {
 public:
  using TreeOutput::TreeOutput;

  void prepare() override {
    TreeOutput::prepare();
    if (found_folders_ && staging_) found_folders_->save(*staging_);
  }

  void publish(const std::optional<Error>& damage) override {
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      if (!work_.items[i].salvaged) continue;
      const std::string name = work_.entry(i).path + ".salvaged";
      attempt([&] {
        partial_tree_->rename(work_.entry(i).path, name);
        salvaged_.push_back(name);
      });
    }
    TreeOutput::publish(damage);
  }

 private:
  [[nodiscard]] bool has_list() const { return !context_.spec.input.files_from.empty(); }
  [[nodiscard]] bool is_asked_to_add() const override { return spec_.resume || has_list(); }
  [[nodiscard]] Path mark_path() const { return companion_of(spec_.path, "incomplete"); }
  [[nodiscard]] std::string source() const {
    return TreeOrigin::of(work_.manifest, work_.manifest_header).first_header;
  }
  [[nodiscard]] bool may_complete() const override {
    return has_list() || link_status_of(mark_path()) || Staging::has_traces_of_a_job(spec_.path);
  }

  [[nodiscard]] Error in_the_way_error(std::uint64_t index) const {
    return {ErrorKind::exists, name_of(index), "already exists, and is not what was decrypted",
            "move it away"};
  }

  bool mark_published_items() override {
    const std::optional<IncompleteMark> mark = IncompleteMark::read(mark_path(), source());
    if (!mark && has_list() && link_status_of(mark_path())) {
      throw Error(ErrorKind::exists, spec_.path.native(),
                  "already exists, and is an incomplete tree from another input",
                  fmt::format("complete it first, or remove {} to add to it as it is", mark_path().native()));
    }
    if (!mark && (link_status_of(mark_path()) || !(has_list() || found_leftovers()))) return false;
    mark_ = mark.value_or(IncompleteMark());
    const bool adds = !mark && has_list();
    if (adds)
      found_folders_.emplace(work_, context_.key, spec_.path).add(0, published_tree_->file().status());
    for (std::uint64_t i = 1; i < work_.size(); ++i) {
      const Entry& entry = work_.entry(i);
      const auto status = work_.items[i].skipped() ? std::nullopt : published_status_of(i);
      if (status && entry.kind == EntryKind::hard_link)
        work_.turn_into_file(i);  // so that it can be compared
      const bool is_there = status && !difference_of(*published_tree_, TreeSide::plain, entry, status);
      // Without a mark, the folder is ours only if a job was killed just after it had published all of it.
      if (!mark && !adds && !is_there && !work_.items[i].skipped()) return false;
      if (!status) continue;
      if (is_there) {
        work_.items[i] = {.resumed = entry.kind == EntryKind::file, .published = true};
        if (entry.kind != EntryKind::folder) continue;
        if (adds) found_folders_->add(i, *status);
        // A folder's mode may shut its owner out. This opens it until the job ends.
        if (staging_ && !adds) published_tree_->make_folder(entry.path);
      } else if (entry.kind == EntryKind::folder) {
        throw in_the_way_error(i);  // a link, through which files would land elsewhere
      } else {
        work_.fail(i, in_the_way_error(i));
      }
    }
    return true;
  }

  // Decrypting never replaces a file in a tree.
  [[nodiscard]] std::optional<Error> refusal_to_replace(std::uint64_t index,
                                                        const Error& error) const override {
    return error.kind() == ErrorKind::cannot_resume ? in_the_way_error(index) : error;
  }

  void attempt(const std::function<void()>& action) try { action(); } catch (const Error& error) {
    if (fails_every_item(error)) throw;
    work_.failures.push_back(error);
  }

  void for_each_wanted(EntryKind kind, const std::function<void(std::uint64_t, const Entry&)>& action) {
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      try {
        if (work_.is_wanted(i, kind) && !work_.items[i].published) action(i, work_.entry(i));
      } catch (const Error& error) {
        if (fails_every_item(error)) throw;
        work_.fail(i, error);
      }
    }
  }

  // What the tree lacks once this job has added its files.
  [[nodiscard]] IncompleteMark next_mark() const {
    IncompleteMark next;
    // An incomplete manifest does not list all that its tree lacks.
    if (!work_.manifest.complete && (work_.selection.everything() || mark_.covers(""))) next.add("");
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      const std::string& path = work_.entry(i).path;
      if (work_.items[i].skipped() && (work_.selection.includes(path) || mark_.covers(path))) next.add(path);
    }
    if (next.empty() && !work_.failures.empty()) next.add_nameless_failure();
    return next;
  }

  void make_links(const Folder& tree) {
    if (work_.pack && !work_.pack->first_names.empty()) {
      const auto numbers = work_.index_by_path();
      for_each_wanted(EntryKind::hard_link, [&](std::uint64_t /*index*/, const Entry& entry) {
        if (work_.items[numbers.at(entry.data)].skipped()) {
          throw Error(ErrorKind::missing, tree.name_of(entry.path),
                      fmt::format("is a hard link to {}, which was not restored", tree.name_of(entry.data)),
                      "see that file's failure");
        }
        tree.make_hard_link(entry.path, entry.data);
      });
    }
    // Symbolic links come last, so that no file is ever written through one.
    for_each_wanted(EntryKind::link, [&](std::uint64_t /*index*/, const Entry& entry) {
      tree.make_link(entry.path, entry.data, entry.modified);
      if (work_.pack && work_.pack->gives_owners) tree.set_link_owner(entry.path, entry.owner, entry.group);
    });
  }

  void finish_folder(std::uint64_t index, const File& folder) override { extras_.restore(index, folder); }

  void assemble() override {
    const Folder& tree = published_tree_ ? *published_tree_ : *partial_tree_;
    for_each_wanted(EntryKind::file, [&](std::uint64_t index, const Entry& entry) {
      if (!extras_.has_any(index)) return;
      const File file = partial_tree_->open_as_owner(entry.path, O_RDONLY);
      set_metadata(file, metadata_of(entry));  // a job that was killed here may have left it writable
      extras_.restore(index, file);
      if (syncs_each_) file.sync();
    });
    if (published_tree_) {
      // If the user has closed the tree to others since it was published, it stays closed.
      work_.manifest.entries[0].mode &= tree.file().status().st_mode | ~mode_t{077};
      for (std::uint64_t i = 0; i < work_.size(); ++i) {
        if (work_.is_wanted(i, EntryKind::folder)) tree.make_folder(work_.entry(i).path);
      }
      for_each_wanted(EntryKind::file, [&](std::uint64_t /*index*/, const Entry& entry) {
        partial_tree_->move(entry.path, tree, false);
      });
      for (const std::string& path : salvaged_) attempt([&] { partial_tree_->move(path, tree, false); });
    }
    make_links(tree);
    finish_folders(tree, work_.manifest.entries, [&](std::uint64_t index) {
      return !work_.items[index].skipped() && !(found_folders_ && found_folders_->contains(index));
    });
    extras_.warn(tree, context_.console);
    if (found_folders_) return found_folders_->close(tree, syncs_each_);

    // The mark is there before an incomplete tree is, and goes only after the tree is whole.
    const IncompleteMark mark = next_mark();
    if (!mark.empty()) staging_->write("incomplete", mark.text(source()));
    if (mark.empty()) remove_tree(mark_path());
    if (!published_tree_) staging_->publish_as(spec_.path, {.durable = spec_.sync});
    if (!mark.empty() && work_.failures.empty())
      context_.console.warn(fmt::format("warning: {}: is still incomplete; {} lists what it lacks",
                                        spec_.path.native(), mark_path().native()));
  }

  IncompleteMark mark_;
  std::optional<FoundFolders> found_folders_;  // in a job that adds to a folder
  PackExtras extras_{work_};
};

}  // namespace

std::unique_ptr<Output> make_plain_tree_output(const OutputContext& context) {
  return std::make_unique<PlainTreeOutput>(context);
}

}  // namespace aes_cluster
