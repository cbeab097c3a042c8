#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "archive/archive.hpp"
#include "archive/interrupted_update.hpp"
#include "archive/tree_differences.hpp"
#include "archive/trust.hpp"
#include "compression/compressed_message.hpp"
#include "core/stop.hpp"
#include "io/file_version.hpp"
#include "io/working_place.hpp"
#include "message/unreadable.hpp"

namespace aes_cluster {
namespace {

// An encrypted file has the permissions of its original, but the time of its own writing.
Entry entry_of_file(const Folder& tree, const std::string& path, const FileStatus& status,
                    const JobKey& key) {
  const File file = tree.open(path, O_RDONLY);
  Entry entry = Entry::from(path.substr(0, path.rfind('.')), EntryKind::file, status);
  const auto twin = is_plain_name(entry.path.substr(entry.path.rfind('/') + 1)) ? tree.status_of(entry.path)
                                                                                : tree.file().status();
  if (twin && S_ISDIR(twin->st_mode))
    throw Error(ErrorKind::unlisted, file.name(), "would take the name of a folder",
                "decrypt it alone, with --salvage and --output");
  Message message =
      key.format->join(first_bytes(file, cobblestone_header_bytes), Direction::decrypt, file.name());
  set_input_size(message.plan, size_of(status), file.name());
  entry.size = message.plan.available();
  if (message.coding == Coding::compressed) {
    read_data(message, read_past_unreadable_chunks(read_with_zeros(tree.open(path, O_RDONLY), posix_maker())),
              file.name(), true);
    // A manifest would give the size. A last byte that is lost stands for all that is missing.
    const std::uint64_t data_bytes = message.plan.available() + (message.plan.truncated() ? 1 : 0);
    entry.coding = Coding::compressed;
    entry.stream_bytes = std::min(entry.size, most_stream_bytes(data_bytes));
    entry.size = data_bytes;
  }
  entry.mode &= 0777;
  entry.data = std::move(message.header);
  return entry;
}

// A tree of .enc files. Its manifest says what it should hold.
class TreeArchive final : public Archive {
 public:
  TreeArchive(const Location& data, const Reading& reading)
      : data_(data), reading_(reading), root_(data.path) {}

  // When the tree is salvaged, its files stand in for a manifest that is missing or damaged.
  Contents list(const JobKey& key, Console& console) override {
    Contents contents;
    contents.name = data_.path;
    contents.shape = Shape::encrypted_tree;
    contents.is_trusted = !may_be_a_strangers(data_, key);
    try {
      const File manifest = open_manifest(data_.path);
      contents.manifest = read_tree_manifest(root_, manifest, key);
      contents.header = first_bytes(manifest, cobblestone_header_bytes);
    } catch (const Error& error) {
      const bool is_lost =
          error.code() == ExitCode::damaged || error.code() == ExitCode::wrong_key || is_unreadable(error);
      if (!reading_.salvages || !is_lost) throw;
      list_from_files(key, contents);
      if (contents.header.empty()) throw;
      contents.failures.emplace_back(ErrorKind::damaged, manifest_path(data_.path).native(),
                                     "is missing or damaged, so the files that are found are taken as they "
                                     "are. Symbolic links are lost, "
                                     "and nothing shows whether a file is missing or was swapped",
                                     "use another copy of the manifest, if there is one");
      return contents;
    }
    allow_for_interrupted_update(root_, key, contents, console);
    return contents;
  }

  [[nodiscard]] std::string describe() const override { return FileIdentity::of(root_.file()).text(); }
  bool join(const std::string& description) override {
    return FileIdentity::of(root_.file()).matches(description);
  }

  [[nodiscard]] std::vector<Fault> check(const Contents& contents, const Wanted& wanted, const JobKey& key,
                                         Console& console) const override {
    std::vector<Fault> faults;
    std::set<std::uint64_t> lost;
    for (const TreeDifference& found : find_differences(root_, TreeSide::encrypted, contents, wanted)) {
      const bool is_file = found.index && contents.entry(*found.index).is_file();
      // The manifest is all that it takes to restore a folder, and a stray file spoils no other.
      if (!is_file && (found.error.kind() == ErrorKind::missing || !reading_.verifies)) {
        console.warn(found.error);
      } else if (!is_file || (found.only_size && is_searched_at_any_size(contents, *found.index))) {
        faults.push_back({found.error});
      } else {
        faults.push_back({found.error, found.index});
        lost.insert(*found.index);
      }
    }
    for (std::uint64_t i = 0; reading_.salvages && i < contents.size(); ++i) {
      try {
        if (wanted.entry(i) && contents.entry(i).is_file() && !lost.contains(i))
          check_header(contents.entry(i), *key.format, console);
      } catch (const Error& error) {
        faults.push_back({error, i});
      }
    }
    return faults;
  }

  [[nodiscard]] std::unique_ptr<ItemReader> open(const Contents& contents, std::uint64_t index,
                                                 const StoreMaker& maker) const override {
    const Entry& entry = contents.entry(index);
    // Every chunk is bound to the header that the manifest has, so salvaging can do without the file's own.
    return read_encrypted_file(root_.open(entry.encrypted_path(), O_RDONLY), entry,
                               reading_.salvages ? "" : contents.header_of(index), maker,
                               reading_.goes_past_damage());
  }

  [[nodiscard]] std::unique_ptr<ItemReader> decode(const Contents& contents, std::uint64_t index,
                                                   std::unique_ptr<ItemReader> stored) const override {
    if (!contents.entry(index).is_compressed() || !reading_.expands) return stored;
    return read_expanded(
        compressed_file(contents.entry(index), contents.name_of(index), reading_.goes_past_damage(), frames_),
        std::move(stored));
  }

 private:
  void list_from_files(const JobKey& key, Contents& contents) const {
    auto& entries = contents.manifest.entries;
    contents.manifest.complete = false;
    entries.push_back(Entry::from("", EntryKind::folder, root_.file().status()));
    const auto on_fault = [&](const std::string& /*path*/, const Error& error) {
      contents.failures.push_back(error.kind() != ErrorKind::wrong_key
                                      ? error
                                      : Error(ErrorKind::damaged, error.path(),
                                              "its header is damaged, or it has another key",
                                              "use another copy"));
    };
    const auto visit = [&](const std::string& path, const FileStatus& status) {
      if (stop_requested()) throw stopped_error(contents.name);
      if (is_working_file(path)) return false;
      try {
        if (S_ISDIR(status.st_mode)) entries.push_back(Entry::from(path, EntryKind::folder, status));
        if (is_encrypted_file(path, status)) entries.push_back(entry_of_file(root_, path, status, key));
      } catch (const Error& error) {
        on_fault(path, error);
      }
      return true;
    };
    root_.walk(visit, on_fault);
    // The first file tells this tree from others, as the manifest would.
    const auto first = std::ranges::find(entries, EntryKind::file, &Entry::kind);
    if (first != entries.end()) contents.header = first->data;
  }

  // A file of the wrong size may still be searched for other damage. But what a short one lacks is searched
  // as zeros, and a stranger's manifest may claim any size.
  [[nodiscard]] bool is_searched_at_any_size(const Contents& contents, std::uint64_t index) const {
    const Entry& entry = contents.entry(index);
    constexpr std::uint64_t small_bytes = 16 * mib;
    const auto status = reading_.goes_past_damage() ? root_.status_of(entry.encrypted_path()) : std::nullopt;
    if (status && reading_.salvages && contents.is_trusted) return true;
    if (!status) return false;
    // A byte that a compressed file lacks may stand for hundreds, so only its data can count as small.
    const std::uint64_t present = 2 * size_of(*status);
    if (entry.is_compressed())
      return entry.encrypted_size() <= present || entry.size <= present + small_bytes;
    return entry.encrypted_size() <= present + small_bytes;
  }

  // A header that fits the key is not damaged, and the manifest's copy would make zeros of a sound file.
  void check_header(const Entry& entry, const Format& format, Console& console) const {
    const File file = root_.open(entry.encrypted_path(), O_RDONLY);
    std::string header;
    try {
      header = first_bytes(file, entry.data.size());
    } catch (const Error& error) {
      if (!is_unreadable(error)) throw;
    }
    if (header == entry.data) return;
    if (format.recognises(header)) {
      throw Error(ErrorKind::differs, file.name(),
                  "is another file, or another version, than the manifest lists",
                  "copy it out of the tree, and decrypt that to see what it holds");
    }
    console.warn(
        fmt::format("warning: {}: its header is damaged, so the manifest's copy of it is used", file.name()));
  }

  Location data_;
  Reading reading_;
  Folder root_;
  std::shared_ptr<FrameCache> frames_ = reading_.in_place ? make_cache_for_reading_in_place() : nullptr;
};

}  // namespace

std::unique_ptr<Archive> open_tree(const Location& data, const Reading& reading) {
  return std::make_unique<TreeArchive>(data, reading);
}

}  // namespace aes_cluster
