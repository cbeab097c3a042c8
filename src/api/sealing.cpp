#include "api/sealing.hpp"

namespace aes_cluster {
namespace {

// The two ends of the pipeline, for some chunks that one device seals.
class Sealing final : public Source, public Sink {
 public:
  Sealing(const Plan& plan, const Pieces<ConstBytes>& pieces, FileLanes& lanes, Writer& writer)
      : plan_(plan), pieces_(pieces), lanes_(lanes), writer_(writer) {}

  std::optional<LoadedFragment> next(const FragmentRequest& request) override {
    const std::optional<Range> units = lanes_.next_chunks(lanes_.fragment_chunks());
    if (!units) return std::nullopt;
    LoadedFragment loaded{plan_.fragment(*units)};
    loaded.output_offset = writer_.buffer_offset(loaded.fragment.output.begin);
    loaded.input = gather(loaded.fragment.input, request);
    return loaded;
  }
  bool fail_if_changed(const LoadedFragment& /*loaded*/) override { return false; }
  void put(const LoadedFragment& loaded, ConstBytes bytes, const RangeSet& /*damaged*/) override {
    writer_.put(loaded.fragment.output.begin, bytes);
  }

 private:
  // A fragment that lies within one buffer is sealed where it is.
  [[nodiscard]] Located<ConstBytes> gather(Range range, const FragmentRequest& request) const {
    const std::vector<Piece<ConstBytes>> pieces = pieces_.within(range);
    if (pieces.size() == 1) return pieces.front().buffer;
    const Located<Bytes> room =
        lanes_.scratch(request.lane).value_or(Located<Bytes>{request.buffer}).part({0, range.size()});
    std::vector<GpuScratch::Copy> copies;
    copies.reserve(pieces.size());
    for (const Piece<ConstBytes>& piece : pieces)
      copies.push_back({room.bytes.data() + piece.offset, piece.buffer.bytes});
    lanes_.copy(request.lane, copies);
    return {room.bytes, room.residence};
  }

  const Plan& plan_;
  const Pieces<ConstBytes>& pieces_;
  FileLanes& lanes_;
  Writer& writer_;
};

// A chunk with any byte in a GPU's memory is sealed there, so that none of it comes to the host in the clear.
std::map<int, RangeSet> chunks_by_device(const Pieces<ConstBytes>& pieces, Range all) {
  std::map<int, RangeSet> chunks;
  std::uint64_t reached = 0;
  for (const Piece<ConstBytes>& piece : pieces.all()) {
    const Range own = overlap(piece.chunks(), {reached, all.end});
    if (own.empty() || piece.device() == on_the_cpu) continue;
    chunks[on_the_cpu].add({reached, own.begin});
    chunks[piece.device()].add(own);
    reached = own.end;
  }
  chunks[on_the_cpu].add({reached, all.end});
  return chunks;
}

}  // namespace

SealedOutput begin_file(MessageWriter& file, const PartialOutput& place, const Message& message,
                        const ShouldStop& should_stop) {
  file.create();
  const Stores stores{.read_mode = ReadMode::automatic,
                      .write_mode = WriteMode::automatic,
                      .durable = place.durable,
                      .job_bytes = message.plan.input_bytes,
                      .cores = cores_for_a_call()};
  std::unique_ptr<Writer> writer = file.open({0, Access::write, stores, nullptr});
  writer->put(0, bytes_of(message.header));
  return {message,       std::move(writer), place.name, should_stop, stores.forecast("", place.path),
          place.in_order};
}

void seal_chunks(const Pieces<ConstBytes>& pieces, int device, const RangeSet& chunks,
                 const SealedOutput& output) {
  if (chunks.empty()) return;
  const Plan& plan = output.message.plan;
  FileLanes lanes({device, plan, chunks, output.forecast, output.name, output.should_stop, output.in_order});
  Sealing ends(plan, pieces, lanes, *output.writer);
  lanes.run(ends, ends);
}

void seal_all(std::vector<Piece<ConstBytes>> given, CallerStream stream, const SealedOutput& output) {
  wait_for_stream(gpus_of(given, stream), stream, output.should_stop, output.name);
  const Pieces<ConstBytes> pieces(std::move(given));
  const std::map<int, RangeSet> chunks = chunks_by_device(pieces, output.message.plan.units());
  if (!output.in_order) {
    for (const auto& [device, own] : chunks) seal_chunks(pieces, device, own, output);
    return;
  }
  std::map<std::uint64_t, std::pair<int, Range>> runs;
  for (const auto& [device, own] : chunks) {
    for (const Range run : own.ranges()) runs.emplace(run.begin, std::pair(device, run));
  }
  for (const auto& [begin, run] : runs) seal_chunks(pieces, run.first, RangeSet(run.second), output);
}

OutputKey key_to_write(const FileSettings& settings, Console& console) {
  if (settings.key) return {settings.in_format(*settings.key)};
  KeyChooser keys(settings.keys, settings.output, console);
  // A new key must be backed up, so none is made if nobody can be told.
  if (!settings.warn && !settings.output.recipients.given()) keys.require_own_key();
  return keys.for_output({});
}

}  // namespace aes_cluster
