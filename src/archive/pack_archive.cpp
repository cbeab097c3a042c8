#include <fmt/core.h>

#include <mutex>

#include "archive/one_message.hpp"
#include "archive/tree_member.hpp"
#include "archive/trust.hpp"
#include "pack/header_walk.hpp"

namespace aes_cluster {
namespace {

// The pieces of `ranges`, which are in order and apart, that lie within `window`.
std::vector<Range> overlap_with(const std::vector<Range>& ranges, Range window) {
  std::vector<Range> pieces;
  for (auto each = std::ranges::upper_bound(ranges, window.begin, {}, &Range::end);
       each != ranges.end() && !overlap(*each, window).empty(); ++each)
    pieces.push_back(overlap(*each, window));
  return pieces;
}

// A pack, read as the tree that it holds. Each of its files is a window on the one message.
class PackArchive final : public OneMessageArchive {
 public:
  using OneMessageArchive::OneMessageArchive;

  bool starts_as_a_pack(const JobKey& key) {
    take_key(key);
    return starts_a_pack(data_->first_chunk());
  }

  // Where the first chunk is damaged, the end must tell: that of a tar is two blocks of zeros.
  bool may_be_a_pack(const JobKey& key) {
    take_key(key);
    data_->open();
    ChunkReader tar = data_->chunk_reader(false);
    if (const auto first = tar.from(0)) return starts_a_pack(*first);
    if (data_->plan().truncated()) return false;
    const auto end = tar.size() % tar_block_bytes == 0 && tar.size() > tar_end_bytes
                         ? tar.from(tar.size() - tar_block_bytes)
                         : std::nullopt;
    return end && end->find_first_not_of('\0') == std::string_view::npos;
  }

  // From the index, or else from the tar's own headers.
  Contents list(const JobKey& key, Console& console) override {
    Contents contents;
    contents.name = name();
    contents.shape = Shape::pack;
    take_key(key);
    contents.header = header_;
    check_as_member(location_, contents.header, key, reading_, console);
    contents.is_trusted = !may_be_a_strangers(location_, key);

    for (const Error& fault : stored_.faults_of_header(contents.header, reading_.verifies))
      reading_.verifies ? contents.failures.push_back(fault) : console.warn(fault);

    data_->open();
    ChunkReader tar = data_->chunk_reader(!contents.is_trusted);
    std::uint64_t index_bytes = 0;
    std::optional<PackIndex> index = read_index(tar, index_bytes);
    if (!index) index = walk_headers(tar, index_bytes, contents.failures, console);
    data_->expect(index->layout.tar_bytes);
    stored_.accept_new_times();
    take_entries(std::move(*index), contents);
    return contents;
  }

  [[nodiscard]] std::vector<Fault> check(const Contents& contents, const Wanted& wanted,
                                         const JobKey& /*key*/, Console& console) const override {
    std::vector<Fault> faults = find_absent_files(contents, wanted);
    const std::vector<Range> needed = parts_needed_for(contents, wanted).ranges();
    for (const auto& [error, gap, part] : stored_.faults()) {
      if (!gap.empty() || error.kind() == ErrorKind::missing) continue;
      // As with any message, a stray part spoils nothing, and nor does a long one that is not read.
      const bool is_harmless = error.kind() == ErrorKind::unlisted || reading_.salvages ||
                               overlap_with(needed, {part, part + 1}).empty();
      reading_.verifies || !is_harmless ? faults.push_back({error}) : console.warn(error);
    }
    if (const std::optional<Error> flaw = data_->flaw(); flaw && reading_.verifies) faults.push_back({*flaw});
    if (reading_.verifies && wanted.everything) {
      if (const auto error = fault_between_files(contents)) faults.push_back({*error});
    }
    return faults;
  }

  // Opening the pack would cost a small file more than reading it does, so those share one store.
  [[nodiscard]] std::unique_ptr<ItemReader> open(const Contents& contents, std::uint64_t index,
                                                 const StoreMaker& maker) const override {
    if (reading_.in_place) return stored_.read_in_place(maker);
    if (!contents.is_small(index)) return stored_.read(stored_.open_store(maker));
    const std::lock_guard lock(mutex_);
    if (!shared_store_) shared_store_ = stored_.open_store(posix_maker());
    return stored_.read(shared_store_);
  }

  [[nodiscard]] Range parts_of(const Contents& contents, std::uint64_t index) const override {
    return stored_.parts_of(sealed_bytes_of(contents, index));
  }
  [[nodiscard]] RangeSet parts_of_list() const override {
    RangeSet parts(stored_.parts_of(listed_from_));
    if (data_) parts.add(stored_.parts_of(data_->stored_bytes_to_open()));
    return parts;
  }

  [[nodiscard]] Touched touched_by(const RangeSet& chunks, const Contents& contents,
                                   const Wanted& wanted) const override {
    Touched touched;
    touched.lacks_files = !contents.manifest.complete;
    const auto add_parts = [&](const std::vector<Range>& bytes) {
      for (const Range range : bytes) touched.parts.add(stored_.parts_of(range));
    };
    RangeSet lost = data_->damaged_bytes(damaged_outside_files_);
    add_parts(lost.ranges());
    touched.parts.add(faulty_ends());
    lost.add(data_->damaged_bytes(chunks));
    for (const auto& [error, gap, part] : stored_.faults()) {
      lost.add(gap);
      if (gap.empty() && error.kind() == ErrorKind::damaged) touched.parts.add({part, part + 1});
    }
    const std::vector<Range> lost_bytes = lost.ranges();
    if (wanted.everything) add_parts(lost_bytes);
    for (std::uint64_t i = 0; i < contents.size(); ++i) {
      if (!wanted.entry(i)) continue;
      const std::vector<Range> own = overlap_with(lost_bytes, sealed_bytes_of(contents, i));
      if (!own.empty() || data_->cut_off_bytes(contents.layout_of(i).window) != 0)
        touched.files.push_back(contents.entry(i).path);
      add_parts(own);
    }
    return touched;
  }

 private:
  // Only the first call does anything, so that what has been read of the data is kept.
  void take_key(const JobKey& key) {
    if (data_) return;
    const Path first = location_.is_parts() ? location_.path / part_name(0) : location_.path;
    const Message message =
        key.format->join(stored_.find_header(*key.format), Direction::decrypt, first.native());
    // The index tells where a plain pack ends. That of any other cannot be read until that is known.
    message.coding == Coding::plain ? stored_.locate_parts_by_sizes(message.plan.cipher)
                                    : stored_.locate_parts_reading_little(message.plan.cipher);
    take(message);
    header_ = message.header;
  }

  // Nothing if it is damaged. Sets `index_bytes` if the first chunk tells them.
  std::optional<PackIndex> read_index(ChunkReader& tar, std::uint64_t& index_bytes) {
    require_for_index(data_->stored_bytes_of({0, 1}));
    const std::optional<std::string_view> first = tar.from(0);
    if (!first) {
      damaged_outside_files_.add({0, 1});
      return std::nullopt;
    }
    if (!starts_a_pack(*first)) {
      if (data_->plan().truncated() && first->empty()) throw truncation_error(name(), data_->plan());
      throw Error(ErrorKind::usage, name(), "is one encrypted file, and not a pack or a directory tree",
                  "name a file for --against, or drop --unpack, or drop --files-from if you gave it; if it "
                  "is a tar, pipe decrypt --output - into tar");
    }
    index_bytes = index_bytes_of(*first, name());
    data_->expect_at_least(index_bytes);
    require_for_index(data_->stored_bytes_of({0, index_bytes}));
    if (const auto bytes = tar.first(index_bytes)) return parse_pack_index(*bytes, name());
    std::uint64_t chunk = 0;
    while (chunk < tar.size() / chunk_bytes && tar.opens(chunk)) ++chunk;
    damaged_outside_files_.add({chunk, chunk + 1});
    return std::nullopt;
  }

  // What is absent may be on tape, so only a salvage does without it.
  void require_for_index(Range sealed) {
    listed_from_ = sealed;
    if (const auto absence = reading_.salvages ? std::nullopt : stored_.absence_of(listed_from_)) {
      throw absence->with_hint(fmt::format(
          "the index needs {}; if that is lost, decrypt --salvage goes by the tar's own headers",
          location_.is_parts() ? "the parts up to " + part_name(stored_.parts_of(listed_from_).end - 1)
                               : fmt::format("the first {} bytes", listed_from_.end)));
    }
  }

  PackIndex walk_headers(ChunkReader& tar, std::uint64_t index_bytes, std::vector<Error>& failures,
                         Console& console) {
    const Error damage(ErrorKind::damaged, name(), "its index is damaged", "use another copy");
    if (reading_.only_lists) throw Error(damage);  // the walk would read every part
    WalkedPack walked = walk_tar_headers(tar, index_bytes, reading_.salvages, name());
    const std::string hint = fmt::format(
        "{}use another copy{}",
        location_.is_parts()
            ? "without its index a pack needs every part, so recall the whole folder; if that is here, "
            : "",
        reading_.salvages ? "" : "; decrypt --salvage searches for the headers after the damage");
    if (walked.index.manifest.entries.empty())
      throw Error(ErrorKind::damaged, name(), "its first chunks are damaged, and no tar headers follow them",
                  hint);
    reading_.verifies
        ? failures.push_back(damage)
        : console.warn(fmt::format("warning: {}, so the tar's own headers are used; make the pack anew",
                                   damage.what()));
    for (const Range lost : walked.lost.ranges()) {
      failures.emplace_back(ErrorKind::damaged, name(),
                            fmt::format("nothing tells which entries lay between bytes {} and {} of its tar",
                                        lost.begin, lost.end),
                            hint);
    }
    walked.index.manifest.complete = walked.lost.empty();
    listed_from_ = {0, unbounded};  // all that there is
    return std::move(walked.index);
  }

  void take_entries(PackIndex index, Contents& contents) const {
    PackLayout& layout = index.layout;
    contents.plan = data_->plan();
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
  [[nodiscard]] Range sealed_bytes_of(const Contents& contents, std::uint64_t index) const {
    const Range window = contents.layout_of(index).window;
    return window.empty() ? Range() : data_->stored_bytes_of(window);
  }

  [[nodiscard]] RangeSet parts_needed_for(const Contents& contents, const Wanted& wanted) const {
    if (wanted.everything) return RangeSet({0, most_parts});
    RangeSet parts = parts_of_list();
    for (std::uint64_t i = 0; i < contents.size(); ++i) {
      if (wanted.entry(i)) parts.add(parts_of(contents, i));
    }
    return parts;
  }

  // What is absent is salvaged as zeros, and a stranger's index may claim any size. So there is a limit to
  // that.
  [[nodiscard]] std::vector<Fault> find_absent_files(const Contents& contents, const Wanted& wanted) const {
    const std::uint64_t most_zeros = contents.is_trusted ? unbounded : 2 * stored_.present_bytes() + 16 * mib;
    std::vector<Fault> faults;
    for (std::uint64_t i = 0; i < contents.size(); ++i) {
      if (!wanted.entry(i) || !contents.entry(i).is_file()) continue;
      const Range sealed = sealed_bytes_of(contents, i);
      const std::uint64_t cut_off = data_->cut_off_bytes(contents.layout_of(i).window);
      std::optional<Error> absence = stored_.absence_of(sealed);
      if (cut_off != 0)
        absence = Error(ErrorKind::truncated, "the end of " + name(), "it is cut off or damaged",
                        "use another copy");
      const std::uint64_t absent = stored_.absent_bytes_of(sealed);
      const bool has_some = absent < sealed.size() && cut_off < contents.data_bytes(i);
      if (!absence || (reading_.salvages && has_some && absent + cut_off <= most_zeros)) continue;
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
    ChunkReader tar = data_->chunk_reader(false);
    std::optional<Error> first;
    for (const Range run : taken.missing_from(data_->plan().units()).ranges()) {
      if (const auto absence =
              stored_.absence_of(data_->stored_bytes_of({run.begin * chunk_bytes, run.end * chunk_bytes}))) {
        if (!first) first = absence;
        continue;
      }
      for (std::uint64_t chunk = run.begin; chunk < run.end; ++chunk) {
        if (tar.opens(chunk)) continue;
        damaged_outside_files_.add({chunk, chunk + 1});
        if (first) continue;
        first =
            Error(ErrorKind::damaged, name(),
                  fmt::format("damaged: chunk {}, which holds no file's data, fails authentication", chunk),
                  "use another copy; verify without --against lists all the damage");
      }
    }
    return first;
  }

  std::string header_;
  Range listed_from_;                       // the ciphertext that listing had to read
  mutable RangeSet damaged_outside_files_;  // the chunks of the tar that listing and checking could not open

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

Shape likely_shape_of(const Location& data, const JobKey& key) {
  if (data.is_tree()) return Shape::encrypted_tree;
  return PackArchive(data, {.in_place = true}).may_be_a_pack(key) ? Shape::pack : Shape::message;
}

Touched touched_in_pack(const Location& data, const JobKey& key, const RangeSet& chunks) {
  PackArchive pack(data, {.salvages = true});
  if (!pack.may_be_a_pack(key)) return {};
  Console silent(false);
  const auto all = [](auto /*entry*/) { return true; };
  return pack.touched_by(chunks, pack.list(key, silent), {all, all});
}

std::unique_ptr<Archive> open_archive(const Location& data, Shape shape, const Reading& reading) {
  return (shape == Shape::message ? open_message
          : shape == Shape::pack  ? open_pack
                                  : open_tree)(data, reading);
}

}  // namespace aes_cluster
