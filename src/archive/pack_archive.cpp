#include <fmt/core.h>

#include <mutex>

#include "archive/archive.hpp"
#include "archive/trust.hpp"
#include "core/stop.hpp"
#include "message/stored_message.hpp"
#include "pack/header_walk.hpp"

namespace aes_cluster {
namespace {

// A pack, read as the tree that it holds. Each of its files is a window on the one message.
class PackArchive final : public Archive {
 public:
  PackArchive(const Location& data, const Reading& reading)
      : data_(data), reading_(reading), stored_(data.path, data.is_parts()) {}

  bool starts_as_a_pack(const JobKey& key) {
    take_key(key);
    return starts_a_pack(chunk_reader().from(0).value_or(""));
  }

  // From the index, or else from the tar's own headers.
  Contents list(const JobKey& key, Console& console) override {
    Contents contents;
    contents.name = name();
    contents.shape = Shape::pack;
    contents.header = take_key(key);
    contents.is_trusted = !may_be_a_strangers(data_, key);

    ChunkReader tar = chunk_reader();
    std::uint64_t index_bytes = 0;
    std::optional<PackIndex> index = read_index(tar, index_bytes);
    if (!index) index = walk_headers(tar, index_bytes, contents.failures, console);
    expect_size(cobblestone_header_bytes + sealed_size(index->layout.tar_bytes));
    stored_.accept_new_times();
    take_entries(std::move(*index), contents);
    return contents;
  }

  [[nodiscard]] std::string describe() const override { return stored_.describe(); }
  bool join(const std::string& description) override { return stored_.join(description); }

  [[nodiscard]] std::vector<Fault> check(const Contents& contents, const Wanted& wanted,
                                         const JobKey& /*key*/, Console& console) const override {
    std::vector<Fault> faults = find_absent_files(contents, wanted);
    for (const auto& [error, gap] : stored_.faults()) {
      if (!gap.empty() || error.kind() == ErrorKind::missing) continue;
      reading_.verifies ? faults.push_back({error}) : console.warn(error);
    }
    if (reading_.verifies && wanted.everything) {
      if (const auto error = fault_between_files(contents)) faults.push_back({*error});
    }
    return faults;
  }

  // Opening the pack would cost a small file more than reading it does, so those share one store.
  [[nodiscard]] std::unique_ptr<ItemReader> open(const Contents& contents, std::uint64_t index,
                                                 const StoreMaker& maker) const override {
    if (!contents.is_small(index)) return stored_.read(stored_.open_store(maker));
    const std::lock_guard lock(mutex_);
    if (!shared_store_) shared_store_ = stored_.open_store(posix_maker());
    return stored_.read(shared_store_);
  }

  [[nodiscard]] Range parts_of(const Contents& contents, std::uint64_t index) const override {
    return stored_.parts_of(sealed_bytes_of(contents, index));
  }
  [[nodiscard]] RangeSet parts_of_list() const override { return RangeSet(stored_.parts_of(listed_from_)); }

 private:
  [[nodiscard]] const std::string& name() const { return data_.path.native(); }

  // A walk through the headers of a large pack takes long, so a signal stops it.
  [[nodiscard]] ChunkReader chunk_reader() const {
    const std::shared_ptr<Store> store = stored_.open_store(posix_maker());
    const auto read = [this, store](std::uint64_t offset, Bytes bytes) {
      if (stop_requested()) throw stopped_error(name());
      store->read(offset, bytes);
    };
    return {read, plan_};
  }

  // Returns the header.
  std::string take_key(const JobKey& key) {
    const FirstHeader header = data_.first_header();
    plan_ = key.format->join(header.bytes, Direction::decrypt, header.name).plan;
    stored_.locate_parts_by_sizes(plan_.cipher);
    set_input_size(plan_, stored_.size(), name());
    return header.bytes;
  }

  void expect_size(std::uint64_t bytes) {
    set_input_size(plan_, bytes, name());
    stored_.expect_size(bytes);
  }

  // Nothing if it is damaged. Sets `index_bytes` if the first chunk tells them.
  std::optional<PackIndex> read_index(ChunkReader& tar, std::uint64_t& index_bytes) {
    const std::optional<std::string_view> first = tar.from(0);
    if (!first) return std::nullopt;
    if (!starts_a_pack(*first)) {
      if (plan_.truncated() && first->empty()) throw truncation_error(name(), plan_);
      throw Error(
          ErrorKind::usage, name(), "is one encrypted file, and not a pack or a directory tree",
          "name a file for --against, or drop --unpack and --files-from; if it is a tar, pipe decrypt "
          "--output - into tar");
    }
    index_bytes = index_bytes_of(*first, name());
    listed_from_ = sealed_around({0, index_bytes});
    expect_size(std::max(stored_.size(), listed_from_.end));
    if (const auto absence = reading_.salvages ? std::nullopt : stored_.absence_of(listed_from_)) {
      throw absence->with_hint(fmt::format(
          "the index needs {}; if that is lost, --salvage goes by the tar's own headers",
          data_.is_parts() ? "the parts up to " + part_name(stored_.parts_of(listed_from_).end - 1)
                           : fmt::format("the first {} bytes", listed_from_.end)));
    }
    const std::optional<std::string> bytes = tar.first(index_bytes);
    return bytes ? std::optional(parse_pack_index(*bytes, name())) : std::nullopt;
  }

  PackIndex walk_headers(ChunkReader& tar, std::uint64_t index_bytes, std::vector<Error>& failures,
                         Console& console) {
    WalkedPack walked = walk_tar_headers(tar, index_bytes, reading_.salvages, name());
    const char* const hint = reading_.salvages
                                 ? "use another copy"
                                 : "use another copy; --salvage searches for the headers after the damage";
    if (walked.index.manifest.entries.empty())
      throw Error(ErrorKind::damaged, name(), "its first chunks are damaged, and no tar headers follow them",
                  hint);
    const Error damage(ErrorKind::damaged, name(), "its index is damaged", "use another copy");
    reading_.verifies
        ? failures.push_back(damage)
        : console.warn(
              fmt::format("warning: {}, so the tar's own headers serve; make the pack anew", damage.what()));
    for (const Range lost : walked.lost.ranges()) {
      failures.emplace_back(ErrorKind::damaged, name(),
                            fmt::format("nothing tells which entries lay between bytes {} and {} of its tar",
                                        lost.begin, lost.end),
                            hint);
    }
    walked.index.manifest.complete = walked.lost.empty();
    listed_from_ = {0, cobblestone_header_bytes + sealed_size(walked.index.layout.tar_bytes)};
    return std::move(walked.index);
  }

  void take_entries(PackIndex index, Contents& contents) const {
    PackLayout& layout = index.layout;
    contents.plan = plan_;
    contents.manifest = std::move(index.manifest);
    contents.extras = {{}, std::move(layout.extents), std::move(layout.attributes), {}, layout.root_name};
    for (const PackMember& member : layout.members) contents.extras.windows.push_back(member.data);

    const auto& entries = contents.manifest.entries;
    if (std::ranges::count(entries, EntryKind::hard_link, &Entry::kind) == 0) return;
    const auto numbers = contents.manifest.index_by_path();
    for (std::uint64_t i = 0; i < entries.size(); ++i) {
      if (entries[i].kind == EntryKind::hard_link)
        contents.extras.first_names.emplace(i, numbers.at(entries[i].data));
    }
  }

  // The ciphertext that a file needs.
  static Range sealed_bytes_of(const Contents& contents, std::uint64_t index) {
    const Plan plan = contents.layout_of(index);
    return plan.window.empty() ? Range() : plan.fragment(plan.units()).input;
  }

  // What is absent is salvaged as zeros, and an index may claim any size. So there is a limit to that.
  [[nodiscard]] std::vector<Fault> find_absent_files(const Contents& contents, const Wanted& wanted) const {
    const std::uint64_t present = stored_.size() - stored_.absent_bytes_of({0, stored_.size()});
    const std::uint64_t most_zeros = 2 * present + 16 * mib;
    std::vector<Fault> faults;
    for (std::uint64_t i = 0; i < contents.size(); ++i) {
      if (!wanted.entry(i) || !contents.entry(i).is_file()) continue;
      const Range sealed = sealed_bytes_of(contents, i);
      const std::optional<Error> absence = stored_.absence_of(sealed);
      const std::uint64_t absent = stored_.absent_bytes_of(sealed);
      if (!absence || (reading_.salvages && absent < sealed.size() && absent <= most_zeros)) continue;
      const std::string hint = absence->kind() == ErrorKind::missing
                                   ? "recall it; list names the parts that hold each file"
                                   : absence->hint();
      faults.push_back(
          {{absence->kind(), contents.name_of(i), fmt::format("needs {}", absence->what()), hint}, i});
    }
    return faults;
  }

  // The chunks that hold only tar headers belong to no file, but tar would need them.
  [[nodiscard]] std::optional<Error> fault_between_files(const Contents& contents) const {
    RangeSet taken;
    for (std::uint64_t i = 0; i < contents.size(); ++i) {
      if (contents.entry(i).is_file() && contents.data_bytes(i) != 0)
        taken.add(contents.layout_of(i).units());
    }
    ChunkReader tar = chunk_reader();
    for (const Range run : taken.missing_from(plan_.units()).ranges()) {
      if (auto absence = stored_.absence_of(plan_.fragment(run).input)) return absence;
      for (std::uint64_t chunk = run.begin; chunk < run.end; ++chunk) {
        if (tar.opens(chunk)) continue;
        return Error(
            ErrorKind::damaged, name(),
            fmt::format("damaged: chunk {}, which holds no file's data, fails authentication", chunk),
            "use another copy; verify without --against lists all the damage");
      }
    }
    return std::nullopt;
  }

  Location data_;
  Reading reading_;
  StoredMessage stored_;
  Plan plan_;  // of the whole message

  Range listed_from_;  // the ciphertext that listing had to read
  mutable std::mutex mutex_;
  mutable std::shared_ptr<Store> shared_store_;
};

}  // namespace

std::unique_ptr<Archive> open_pack(const Location& data, const Reading& reading) {
  data.check_exists();
  return std::make_unique<PackArchive>(data, reading);
}

Shape shape_of(const Location& data, const JobKey& key) {
  if (data.is_tree()) return Shape::encrypted_tree;
  return !data.is_pipe() && PackArchive(data, {}).starts_as_a_pack(key) ? Shape::pack : Shape::message;
}

std::unique_ptr<Archive> open_archive(const Location& data, Shape shape, const Reading& reading) {
  return (shape == Shape::message ? open_message
          : shape == Shape::pack  ? open_pack
                                  : open_tree)(data, reading);
}

}  // namespace aes_cluster
