#include "api/file_reader.hpp"

#include <fmt/core.h>

namespace aes_cluster {
namespace {

constexpr std::uint64_t smallest_large_read_chunks = 8 * mib / chunk_bytes;
// Pinning has a fixed cost, so a GPU's lanes share loans of this size.
constexpr std::uint64_t pinned_loan_chunks = 64 * mib / chunk_bytes;

// Some bytes of a larger loan.
class PartOfLoan final : public Loan {
 public:
  PartOfLoan(std::shared_ptr<const Loan> whole, Range range) : whole_(std::move(whole)), range_(range) {}
  [[nodiscard]] ConstBytes bytes() const override { return part_of(whole_->bytes(), range_); }
  [[nodiscard]] bool intact() const override { return whole_->intact(); }

 private:
  std::shared_ptr<const Loan> whole_;
  Range range_;
};

// The two ends of the pipeline, for some chunks that one device opens. They are opened in the lane's own
// memory, and copied to the caller's only if all of them are authentic.
class Opening final : public Source, public Sink {
 public:
  Opening(const EntryReader& entry, ItemReader& reader, const Pieces<Bytes>& pieces, FileLanes& lanes)
      : entry_(entry), plan_(entry.plan()), reader_(reader), pieces_(pieces), lanes_(lanes) {}

  std::optional<LoadedFragment> next(const FragmentRequest& request) override {
    std::optional<LoadedFragment> loaded =
        request.takes_loans && request.pinner ? next_pinned(request) : next_plain(request);
    if (!loaded) return std::nullopt;
    if (!loaded->loan) loaded = read_stored(reader_, plan_, loaded->fragment.units(), request.buffer);
    loaded->lane = request.lane;
    if (const auto scratch = lanes_.scratch(request.lane))
      loaded->output = scratch->part({0, loaded->fragment.task.output_bytes()});
    return loaded;
  }

  bool fail_if_changed(const LoadedFragment& loaded) override {
    if (!loaded.loan->intact()) throw changed_error(entry_.name());
    return false;
  }

  void put(const LoadedFragment& loaded, ConstBytes bytes, const RangeSet& damaged) override {
    if (!damaged.empty()) {
      if (loaded.loan) fail_if_changed(loaded);
      throw entry_.damage_error(loaded.fragment, damaged);
    }
    std::vector<GpuScratch::Copy> copies;
    for (const Piece<Bytes>& piece : pieces_.within(loaded.fragment.output))
      copies.push_back({piece.buffer.bytes.data(), part_of(bytes, piece.range())});
    lanes_.copy(loaded.lane, copies);
  }

 private:
  std::optional<LoadedFragment> next_plain(const FragmentRequest& request) {
    const std::optional<Range> units = lanes_.next_chunks(lanes_.fragment_chunks());
    if (!units) return std::nullopt;
    LoadedFragment loaded{plan_.fragment(*units)};
    if (request.takes_loans) loaded.loan = reader_.lend(loaded.fragment.input, {});
    return loaded;
  }

  std::optional<LoadedFragment> next_pinned(const FragmentRequest& request) {
    const std::lock_guard lock(mutex_);
    if (lent_units_.empty()) {
      const std::optional<Range> units = lanes_.next_chunks(pinned_loan_chunks);
      if (!units) return std::nullopt;
      lent_units_ = *units;
      lent_bytes_ = plan_.fragment(*units).input;
      loan_ = reader_.lend(lent_bytes_, request.pinner);
    }
    const Range units{lent_units_.begin,
                      std::min(lent_units_.begin + lanes_.fragment_chunks(), lent_units_.end)};
    lent_units_.begin = units.end;
    LoadedFragment loaded{plan_.fragment(units)};
    const Range input = loaded.fragment.input;
    if (loan_)
      loaded.loan = std::make_unique<PartOfLoan>(
          loan_, Range{input.begin - lent_bytes_.begin, input.end - lent_bytes_.begin});
    return loaded;
  }

  const EntryReader& entry_;
  const Plan& plan_;
  ItemReader& reader_;
  const Pieces<Bytes>& pieces_;
  FileLanes& lanes_;

  std::mutex mutex_;
  std::shared_ptr<const Loan> loan_;  // null if the store would not lend
  Range lent_bytes_;
  Range lent_units_;  // those that no lane has taken yet
};

// What one device has to do for a read.
struct DeviceWork {
  std::vector<Piece<Bytes>> pieces;  // by their places in the message
  RangeSet chunks;
  std::vector<Bytes> holes;

  void add(const EntryReader& entry, const Piece<Bytes>& wanted) {
    std::uint64_t reached = wanted.offset;
    const auto buffer_of = [&](Range range) {
      return wanted.buffer.part({range.begin - wanted.offset, range.end - wanted.offset});
    };
    const auto add_hole = [&](std::uint64_t end) {
      if (reached != end) holes.push_back(buffer_of({reached, end}).bytes);
    };
    for (const EntryReader::Run& run : entry.runs_of(wanted.range())) {
      add_hole(run.in_entry.begin);
      pieces.push_back({run.in_message, buffer_of(run.in_entry)});
      chunks.add(pieces.back().chunks());
      reached = run.in_entry.end;
    }
    add_hole(wanted.range().end);
    // Only the last chunk, which may be empty, proves where the end is.
    if (wanted.range().end == entry.size()) chunks.add(entry.last_chunk());
  }
};

void fill_with_zeros(const std::vector<Bytes>& holes, const FileLanes& lanes) {
  if (holes.empty()) return;
  const std::vector<std::uint8_t> zeros(mib);
  std::vector<GpuScratch::Copy> copies;
  for (const Bytes hole : holes) {
    for (std::size_t at = 0; at < hole.size(); at += zeros.size())
      copies.push_back({&hole[at], ConstBytes(zeros).first(std::min(zeros.size(), hole.size() - at))});
  }
  lanes.copy(0, copies);
}

}  // namespace

FileReader FileReader::open(const FileSettings& settings) {
  constexpr int most_tries = 10;
  const auto version = [&] {
    const auto status = status_of(settings.path);
    return status ? stamp_of(*status) : "";
  };
  for (int tries = 1;; ++tries) {
    const std::string before = version();
    try {
      return open_once(settings);
    } catch (const Error& error) {
      if (tries == most_tries || error.code() == ExitCode::stopped) throw;
      if (error.kind() != ErrorKind::changed && version() == before) throw;
    }
  }
}

FileReader FileReader::open_once(const FileSettings& settings) {
  Console console(settings.warn);
  const Location data = identify(settings.path);
  const std::shared_ptr<Archive> archive = open_message(data, {});
  const JobKey key = settings.key_to_read(data, console);
  const Contents contents = archive->list(key, console);
  const Cipher cipher = contents.cipher_of(0, *key.format);
  FileReader reader(archive, {contents, 0, cipher, archive->read(contents, 0, posix_maker())},
                    settings.should_stop);
  reader.prepare_large_reads(data.path,
                             [&](const StoreMaker& maker) { return archive->read(contents, 0, maker); });
  return reader;
}

FileReader FileReader::open_entry(const std::shared_ptr<const ArchiveView>& view, std::uint64_t index,
                                  const ShouldStop& should_stop) {
  std::optional<FileReader> reader;
  view->attempt([&] {
    reader.emplace(view, view->open(index), should_stop).view_ = view.get();
    reader->prepare_large_reads(view->stored_in(index),
                                [&](const StoreMaker& maker) { return view->open_message_of(index, maker); });
  });
  return std::move(reader.value());
}

void FileReader::prepare_large_reads(const Path& stored_in, const MessageOpener& open_message) {
  if (size() / chunk_bytes < smallest_large_read_chunks) return;
  const Stores stores{.read_mode = ReadMode::automatic, .job_bytes = size()};
  forecast_ = stores.forecast(stored_in, "");
  for_large_reads_ = open_message(stores.for_reading());
}

// The reader for large reads was opened later than the view's, and may have found another file, or an older
// one.
void FileReader::read(const std::vector<Piece<Bytes>>& pieces, CallerStream stream) const {
  ItemReader* for_large_reads = for_large_reads_.get();
  const auto once = [&] { read_once(pieces, stream, std::exchange(for_large_reads, nullptr)); };
  view_ != nullptr ? view_->attempt(once) : once();
}

void FileReader::read_once(const std::vector<Piece<Bytes>>& pieces, CallerStream stream,
                           ItemReader* for_large_reads) const {
  std::map<int, DeviceWork> by_device;
  for (const Piece<Bytes>& piece : pieces) {
    if (piece.offset > size() || piece.buffer.bytes.size() > size() - piece.offset) {
      throw Error(ErrorKind::usage, entry_.name(),
                  fmt::format("{} bytes at {} run past the end of the plaintext at {}",
                              piece.buffer.bytes.size(), piece.offset, size()),
                  "");
    }
    by_device[piece.device()].add(entry_, piece);
  }
  wait_for_stream(gpus_of(pieces, stream), stream, should_stop_, entry_.name());
  for (auto& [device, work] : by_device) {
    if (work.chunks.empty() && work.holes.empty()) continue;
    const Pieces<Bytes> wanted(std::move(work.pieces));
    FileLanes lanes({device, entry_.plan(), work.chunks, forecast_, entry_.name(), should_stop_});
    fill_with_zeros(work.holes, lanes);
    const bool is_large = for_large_reads != nullptr && work.chunks.size() >= smallest_large_read_chunks;
    Opening ends(entry_, is_large ? *for_large_reads : entry_.message(), wanted, lanes);
    lanes.run(ends, ends);
  }
}

}  // namespace aes_cluster
