#include "compression/compressed_message.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compression/seek_table.hpp"
#include "core/host_buffer.hpp"
#include "core/stop.hpp"
#include "engine/cpu_engine.hpp"
#include "format/format.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t chunks_in_a_read = mib / chunk_bytes;

class ExpandingReader final : public ItemReader {
 public:
  ExpandingReader(std::shared_ptr<CompressedMessage> message, std::unique_ptr<ItemReader> stored)
      : message_(std::move(message)), stored_(std::move(stored)) {}

  std::optional<LoadedFragment> read(const Plan& plan, Range units, Bytes /*buffer*/) override {
    LoadedFragment loaded{plan.fragment(units)};
    loaded.expand = [message = message_, stored = stored_, cipher = plan.cipher,
                     begin = units.begin * chunk_bytes](Bytes output, Trace* trace) {
      return units_with(message->read(*stored, cipher, {begin, begin + output.size()}, output, trace));
    };
    return loaded;
  }

  [[nodiscard]] bool check_unchanged() const override { return stored_->check_unchanged(); }
  [[nodiscard]] std::optional<Error> flaw() const override { return message_->flaw(); }

 private:
  std::shared_ptr<CompressedMessage> message_;
  std::shared_ptr<ItemReader> stored_;
};

// Whether the frames of a range have all been found, of those that there are. They hold `data_bytes`.
bool reaches(const FrameIndex& index, std::uint64_t data_bytes, Range range) {
  if (range.end > data_bytes) return index.is_complete() && data_bytes == index.data_bytes();
  for (std::uint64_t number = range.begin / slab_bytes; number < divide_up(range.end, slab_bytes); ++number) {
    if (index.slab(number).is_lost()) return false;
  }
  return true;
}

}  // namespace

Stream stream_of(ItemReader& stored, const Plan& sealed) {
  const auto open = [&stored, sealed](Range chunks, Bytes bytes, Trace* trace) {
    thread_local const HostBuffer buffer =
        HostBuffer::pageable(task_buffer_bytes(Mode::open, chunks_in_a_read) + page_bytes());
    RangeSet damaged;
    for (Range some{chunks.begin, chunks.begin}; some.end < chunks.end;) {
      some = {some.end, std::min(some.end + chunks_in_a_read, chunks.end)};
      const Task task = sealed.fragment(some).task;
      std::optional<Timed> timed(std::in_place, trace, Phase::read, no_fragment, task.input_bytes);
      const std::size_t start = read_stored(stored, sealed, some, buffer.bytes()).input_offset;
      timed.emplace(trace, Phase::cipher, no_fragment, task.plaintext_bytes());
      damaged.add(run_on_cpu(task, buffer.bytes().subspan(start, task.input_bytes),
                             bytes.subspan((some.begin - chunks.begin) * chunk_bytes, task.output_bytes())));
    }
    return damaged;
  };
  return {sealed.available(), sealed.truncated(), open};
}

Plan expanding_plan(const Cipher& cipher, std::uint64_t data_bytes, bool is_cut) {
  Plan plan = cobblestone_layout(Direction::decrypt, data_bytes);
  plan.cipher = cipher;
  plan.expands = true;
  if (is_cut) plan.input_bytes = sealed_chunk_offset(data_bytes / chunk_bytes);
  return plan;
}

RangeSet units_with(const RangeSet& data) {
  RangeSet units;
  for (const Range range : data.ranges())
    units.add({range.begin / chunk_bytes, divide_up(range.end, chunk_bytes)});
  return units;
}

std::uint64_t data_before_cut(const Slab& slab, std::uint64_t stream_bytes) {
  std::uint64_t frames = slab.frames();
  while (frames > 0 && slab.stream_bytes_of({0, frames}).end > stream_bytes) --frames;
  return slab.data_of({0, frames}).end;
}

Error damaged_frame_error(std::string_view name, std::uint64_t offset, std::string_view what) {
  return {ErrorKind::damaged, name,
          fmt::format(
              "damaged: the compressed frame with byte {} of the {} fails authentication, or does not expand",
              offset, what),
          "use another copy; verify lists all the damage, and decrypt --salvage recovers the rest"};
}

Error seek_table_error(std::string_view name, bool is_cut) {
  return {
      is_cut ? ErrorKind::truncated : ErrorKind::damaged, name,
      is_cut
          ? "truncated: it is compressed, and the seek table at its end is missing"
          : "damaged, truncated or extended: it is compressed, and the seek table at its end cannot be read",
      "use another copy; decrypt --salvage does without the table"};
}

CompressedMessage::CompressedMessage(Settings settings)
    : settings_(std::move(settings)),
      frames_(settings_.in_place ? settings_.in_place
                                 : std::make_shared<FrameCache>(FrameCache::Keeps::one_for_each_thread)),
      number_(frames_->add_message()) {}

Stream CompressedMessage::stream(ItemReader& stored, const Cipher& cipher) const {
  Plan sealed{.cipher = cipher, .input_start = cobblestone_header_bytes};
  set_input_size(sealed, settings_.stored_bytes, settings_.name);
  return stream_of(stored, sealed);
}

void CompressedMessage::find_frames(const Stream& stream) {
  const std::optional<Range> place = find_seek_table(stream);
  const std::uint64_t begin =
      place ? place->begin : stream.size - std::min(stream.size, seek_table_footer_bytes);
  table_ = {sealed_around({begin, begin}).begin, settings_.stored_bytes};
  std::optional<FrameIndex> index = place ? read_seek_table(stream, *place) : std::nullopt;
  const bool has_table = index.has_value();
  const std::optional<Range>& range = settings_.range;
  is_cut_ = stream.is_cut;
  if (!has_table && !settings_.goes_past_damage && !range)
    throw seek_table_error(settings_.name, stream.is_cut);
  if (!has_table) {
    index = walk_slabs(stream, range ? std::min(range->end / slab_bytes + 1, most_slabs) : most_slabs, [&] {
      if (stop_requested()) throw stopped_error(settings_.name);
    });
    // Only the first head tells the stream's ID. Without it a head that someone planted in the data could be
    // believed, and a range would not show the loss that gives this away.
    if ((range || settings_.in_place) && (index->slabs() == 0 || index->slab(0).is_lost()))
      throw seek_table_error(settings_.name, stream.is_cut);
  }
  data_bytes_ = index->slabs() == 0 ? 0 : data_before_cut(index->slab(index->slabs() - 1), stream.size);
  lacks_its_end_ = !index->is_complete() || data_bytes_ != index->data_bytes();
  if (!has_table && !settings_.goes_past_damage && !reaches(*index, data_bytes_, range.value()))
    throw seek_table_error(settings_.name, stream.is_cut);
  // An empty last slab is lost with the seek table, and then only a manifest can tell that no data is.
  const bool has_all_data = !lacks_its_end_ || data_bytes_ >= settings_.data_bytes.value_or(unbounded);
  if (!has_table && has_all_data) flaw_ = seek_table_error(settings_.name, stream.is_cut);
  if (!lacks_its_end_ && data_bytes_ != settings_.data_bytes.value_or(data_bytes_)) {
    throw Error(ErrorKind::damaged, settings_.name, "does not expand to the size that it is listed with",
                "use another copy");
  }
  index_ = std::move(index);
}

Plan CompressedMessage::open(ItemReader& stored, const Cipher& cipher) {
  const std::lock_guard lock(mutex_);
  if (!index_) find_frames(stream(stored, cipher));
  return expanding_plan(cipher, data_bytes_, lacks_its_end_);
}

std::optional<Error> CompressedMessage::flaw() const {
  const std::lock_guard lock(mutex_);
  return flaw_;
}

Range CompressedMessage::stored_bytes_of(Range data) const {
  data = overlap(data, {0, data_bytes_});
  const Range in_stream = index_.value().stream_bytes_of(data);
  return in_stream.empty() ? Range() : overlap(sealed_around(in_stream), {0, settings_.stored_bytes});
}

RangeSet CompressedMessage::read(ItemReader& stored, const Cipher& cipher, Range data, Bytes bytes,
                                 Trace* trace) {
  open(stored, cipher);
  const Stream all = stream(stored, cipher);
  const std::uint64_t end = std::clamp(data_bytes_, data.begin, data.end);
  RangeSet lost({end, data.end});
  std::ranges::fill(bytes.subspan(end - data.begin), 0);

  for (Range some{data.begin, data.begin}; some.end < end;) {
    const Slab slab = index_.value().slab(some.end / slab_bytes);
    const Range wanted = overlap({some.end, end}, slab.data());
    Range frames = slab.frames_with(wanted);
    if (slab.data_of(frames).end != wanted.end) --frames.end;
    const bool has_whole_frames = slab.data_of(frames).begin == wanted.begin && !frames.empty();
    some = has_whole_frames ? slab.data_of(frames)
                            : overlap(wanted, slab.data_of({frames.begin, frames.begin + 1}));
    const Bytes to = bytes.subspan(some.begin - data.begin, some.size());
    lost.add(has_whole_frames ? expand_frames(all, slab, frames, to, trace)
                              : read_part_of_frame(all, slab, some, to, trace));
  }
  return lost;
}

RangeSet CompressedMessage::read_part_of_frame(const Stream& stream, const Slab& slab, Range data,
                                               Bytes bytes, Trace* trace) {
  const Range frame = slab.frames_with(data);
  const Range whole = slab.data_of(frame);
  const std::shared_ptr<FrameCache::Frame> kept = frames_->take(number_, whole);
  const std::lock_guard lock(kept->mutex);
  // A fault may pass, as on a network. Only a reader that goes on through many damaged frames must not try
  // again.
  if (!kept->lost || (!kept->lost->empty() && (settings_.in_place || !settings_.goes_past_damage))) {
    kept->lost.reset();
    kept->bytes.resize(whole.size());
    kept->lost = expand_frames(stream, slab, frame, kept->bytes, trace);
  }
  std::ranges::copy(Bytes(kept->bytes).subspan(data.begin - whole.begin, data.size()), bytes.begin());
  return kept->lost->empty() ? RangeSet() : RangeSet(data);
}

std::string CompressedMessage::first_frame(ItemReader& stored, const Cipher& cipher) const {
  const Stream start = stream(stored, cipher);
  const std::optional<ConstBytes> first_chunk = StreamPiece(start, {0, 1}).rest_of_chunk(0);
  const std::optional<Slab> slab = first_chunk ? SlabFinder().slab_at(0, *first_chunk) : std::nullopt;
  if (!slab || slab->frames() == 0) return "";
  std::string data(slab->data_of({0, 1}).size(), '\0');
  return expand_frames(start, *slab, {0, 1}, writable_bytes(data), nullptr).empty() ? data : "";
}

std::unique_ptr<ItemReader> read_expanded(std::shared_ptr<CompressedMessage> message,
                                          std::unique_ptr<ItemReader> stored) {
  return std::make_unique<ExpandingReader>(std::move(message), std::move(stored));
}

std::unique_ptr<ItemReader> read_data(Message& message, std::unique_ptr<ItemReader> stored, std::string name,
                                      bool goes_past_damage) {
  if (message.coding == Coding::plain) return stored;
  const auto compressed = std::make_shared<CompressedMessage>(
      CompressedMessage::Settings{std::move(name), message.plan.input_size(), goes_past_damage});
  message.plan = compressed->open(*stored, message.plan.cipher);
  return read_expanded(compressed, std::move(stored));
}

std::shared_ptr<CompressedMessage> compressed_file(const Entry& entry, std::string name,
                                                   bool goes_past_damage,
                                                   std::shared_ptr<FrameCache> in_place) {
  return std::make_shared<CompressedMessage>(
      CompressedMessage::Settings{std::move(name), entry.encrypted_size(), goes_past_damage, entry.size,
                                  std::nullopt, std::move(in_place)});
}

// Each slab takes a chunk at least, and hardly more than its data.
bool has_impossible_sizes(const Entry& entry) {
  return entry.is_compressed() && (entry.size / slab_bytes > entry.stream_bytes / chunk_bytes ||
                                   entry.stream_bytes > most_stream_bytes(entry.size));
}

}  // namespace aes_cluster
