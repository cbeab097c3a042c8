#include "api/file_reader.hpp"

#include <fmt/core.h>

#include "compression/slab.hpp"
#include "envelope/key_chooser.hpp"
#include "pipeline/schedule.hpp"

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
  Opening(const std::string& name, const Plan& plan, ItemReader& reader, const Pieces<Bytes>& pieces,
          const RangeSet& chunks, const FileLanes& lanes)
      : name_(name),
        plan_(plan),
        reader_(reader),
        pieces_(pieces),
        schedule_(chunks, unbounded, plan.expands ? largest_frame_units : 1),
        lanes_(lanes) {}

  std::optional<LoadedFragment> next(const FragmentRequest& request) override {
    std::optional<LoadedFragment> loaded =
        request.takes_loans && request.pinner ? next_pinned(request) : next_plain(request);
    if (!loaded) return std::nullopt;
    if (!loaded->loan) loaded = read_stored(reader_, plan_, loaded->fragment.units(), request.buffer);
    loaded->lane = request.lane;
    if (const auto scratch = loaded->expand ? std::nullopt : lanes_.scratch(request.lane))
      loaded->output = scratch->part({0, loaded->fragment.task.output_bytes()});
    return loaded;
  }

  bool fail_if_changed(const LoadedFragment& loaded) override {
    if (!loaded.loan->intact()) throw changed_error(name_);
    return false;
  }

  void put(const LoadedFragment& loaded, ConstBytes bytes, const RangeSet& damaged) override {
    if (!damaged.empty()) {
      if (loaded.loan) fail_if_changed(loaded);
      throw first_damage_error(Shape::message, name_, loaded.fragment, damaged);
    }
    std::vector<GpuScratch::Copy> copies;
    for (const Piece<Bytes>& piece : pieces_.within(loaded.fragment.output))
      copies.push_back({piece.buffer.bytes.data(), part_of(bytes, piece.range())});
    lanes_.copy(loaded.lane, copies);
  }

 private:
  std::optional<LoadedFragment> next_plain(const FragmentRequest& request) {
    const std::optional<Range> units = schedule_.next(0, lanes_.fragment_chunks());
    if (!units) return std::nullopt;
    LoadedFragment loaded{plan_.fragment(*units)};
    if (request.takes_loans) loaded.loan = reader_.lend(loaded.fragment.input, {});
    return loaded;
  }

  std::optional<LoadedFragment> next_pinned(const FragmentRequest& request) {
    const std::lock_guard lock(mutex_);
    if (lent_units_.empty()) {
      const std::optional<Range> units = schedule_.next(0, pinned_loan_chunks);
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

  const std::string& name_;
  const Plan& plan_;
  ItemReader& reader_;
  const Pieces<Bytes>& pieces_;
  Schedule schedule_;
  const FileLanes& lanes_;

  std::mutex mutex_;
  std::shared_ptr<const Loan> loan_;  // null if the store would not lend
  Range lent_bytes_;
  Range lent_units_;  // those that no lane has taken yet
};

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
      return FileReader(settings);
    } catch (const Error& error) {
      if (tries == most_tries || error.code() == ExitCode::stopped) throw;
      if (error.kind() != ErrorKind::changed && version() == before) throw;
    }
  }
}

FileReader::FileReader(const FileSettings& settings)
    : name_(settings.path), should_stop_(settings.should_stop) {
  Console console(settings.warn);
  const Location data = identify(name_);
  archive_ = open_message(data, {});
  const JobKey key = settings.key ? settings.in_format(*settings.key)
                                  : KeyChooser(settings.keys, settings.output, console).for_input(data, [&] {
                                      return data.first_header();
                                    });
  const Contents contents = archive_->list(key, console);
  plan_ = contents.plan;
  plan_.cipher = key.format->join(contents.header, Direction::decrypt, name_).plan.cipher;

  const Stores stores{.read_mode = ReadMode::automatic, .job_bytes = plan_.input_size()};
  forecast_ = stores.forecast(name_, "");
  for_small_reads_ = archive_->read(contents, 0, posix_maker());
  for_large_reads_ = archive_->read(contents, 0, stores.for_reading());
}

void FileReader::read(const std::vector<Piece<Bytes>>& pieces, CallerStream stream) const {
  std::map<int, std::vector<Piece<Bytes>>> by_device;
  std::map<int, RangeSet> chunks;
  for (const Piece<Bytes>& piece : pieces) {
    if (piece.offset > size() || piece.buffer.bytes.size() > size() - piece.offset) {
      throw Error(ErrorKind::usage, name_,
                  fmt::format("{} bytes at {} run past the end of the plaintext at {}",
                              piece.buffer.bytes.size(), piece.offset, size()),
                  "");
    }
    by_device[piece.device()].push_back(piece);
    chunks[piece.device()].add(piece.chunks());
    // Only the last chunk, which may be empty, proves where the end is.
    if (piece.range().end == size()) chunks[piece.device()].add({plan_.units().end - 1, plan_.units().end});
  }
  wait_for_stream(residences_of(pieces), stream, should_stop_, name_);
  for (const auto& [device, own] : chunks) {
    if (own.empty()) continue;
    const Pieces<Bytes> wanted(std::move(by_device[device]));
    FileLanes lanes({device, forecast_, own.size(), name_, should_stop_, plan_.expands});
    Opening ends(name_, plan_,
                 own.size() < smallest_large_read_chunks ? *for_small_reads_ : *for_large_reads_, wanted, own,
                 lanes);
    lanes.run(ends, ends);
  }
}

}  // namespace aes_cluster
