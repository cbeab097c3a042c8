#include "api/file_writer.hpp"

#include "api/saved_access.hpp"
#include "archive/tree_member.hpp"
#include "pipeline/schedule.hpp"

namespace aes_cluster {
namespace {

// The two ends of the pipeline, for some chunks that one device seals.
class Sealing final : public Source, public Sink {
 public:
  Sealing(const Plan& plan, const Pieces<ConstBytes>& pieces, const RangeSet& chunks, const FileLanes& lanes,
          Writer& writer)
      : plan_(plan), pieces_(pieces), schedule_(chunks), lanes_(lanes), writer_(writer) {}

  std::optional<LoadedFragment> next(const FragmentRequest& request) override {
    const std::optional<Range> units = schedule_.next(0, lanes_.fragment_chunks());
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
  Schedule schedule_;
  const FileLanes& lanes_;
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

// This comes before the claim, whose lock would lie in the tree.
OutputPlace place_of(const FileSettings& settings) {
  for (const Path& path : {settings.output.path, settings.output.envelope})
    check_outside_trees(path, nullptr);
  return {.spec = settings.output, .key_file = settings.keys.key_file};
}

OutputKey choose_key(const FileSettings& settings, Console& console) {
  if (settings.key) return {settings.in_format(*settings.key)};
  KeyChooser keys(settings.keys, settings.output, console);
  // A new key must be backed up, so none is made if nobody can be told.
  if (!settings.warn && !settings.output.recipients.given()) keys.require_own_key();
  return keys.for_output({});
}

}  // namespace

FileWriter::FileWriter(FileSettings settings, std::optional<std::uint64_t> size)
    : settings_(std::move(settings)),
      console_(settings_.warn),
      claim_(place_of(settings_), protected_keys(settings_.keys, spec_.recipients), console_),
      key_(choose_key(settings_, console_)) {
  check_outside_trees(spec_.path, &key_);
  const Message message = key_.format->begin();
  header_ = message.header;
  plan_ = message.plan;
  set_input_size(plan_, size.value_or(0), name_);
  claim_.start_afresh();
  file_.emplace(claim_.partial(size ? plan_.output_size() : unbounded)).create();

  stores_ = {.read_mode = ReadMode::automatic,
             .write_mode = WriteMode::automatic,
             .durable = spec_.sync,
             .job_bytes = size.value_or(0),
             .cores = cores_for_a_call()};
  forecast_ = stores_.forecast("", spec_.path);
  writer_ = file_->open({0, Access::write, stores_, nullptr});
  writer_->put(0, bytes_of(message.header));
}

void FileWriter::seal(const Pieces<ConstBytes>& pieces, int device, const RangeSet& chunks) {
  if (chunks.empty()) return;
  FileLanes lanes({device, forecast_, claim_.in_order() ? 1 : chunks.size(), name_, settings_.should_stop});
  Sealing ends(plan_, pieces, chunks, lanes, *writer_);
  lanes.run(ends, ends);
}

void FileWriter::write_all(std::vector<Piece<ConstBytes>> given, CallerStream stream) {
  wait_for_stream(residences_of(given), stream, settings_.should_stop, name_);
  const Pieces<ConstBytes> pieces(std::move(given));
  const std::map<int, RangeSet> chunks = chunks_by_device(pieces, plan_.units());
  if (claim_.in_order()) {
    std::map<std::uint64_t, std::pair<int, Range>> runs;
    for (const auto& [device, own] : chunks) {
      for (const Range run : own.ranges()) runs.emplace(run.begin, std::pair(device, run));
    }
    for (const auto& [begin, run] : runs) seal(pieces, run.first, RangeSet(run.second));
  } else {
    for (const auto& [device, own] : chunks) seal(pieces, device, own);
  }
  publish();
}

void FileWriter::append(Located<ConstBytes> data) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  try {
    if (!data.residence.on_host())
      throw Error(ExitCode::usage, "a writer takes host memory only; aes_cluster_write_file takes any");

    const std::uint64_t before = plan_.input_bytes;
    set_input_size(plan_, before + data.bytes.size(), name_);
    const Range whole{before / chunk_bytes, plan_.input_bytes / chunk_bytes};
    seal(Pieces<ConstBytes>({{before - tail_.size(), {tail_}}, {before, data}}), on_the_cpu, RangeSet(whole));
    if (!whole.empty()) tail_.clear();
    const ConstBytes rest = data.bytes.last(plan_.input_bytes % chunk_bytes - tail_.size());
    tail_.insert(tail_.end(), rest.begin(), rest.end());
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void FileWriter::seal_tail() {
  if (failure_) std::rethrow_exception(failure_);

  const std::uint64_t last = plan_.input_bytes / chunk_bytes;
  seal(Pieces<ConstBytes>({{last * chunk_bytes, {tail_}}}), on_the_cpu, RangeSet({last, last + 1}));
}

void FileWriter::finish() {
  seal_tail();
  publish();
}

void FileWriter::finish_as(const Path& path) {
  check_outside_trees(path, &key_);
  seal_tail();
  const Claim::FinishedMessage message = close();
  file_->complete(message.size, message.header, Coding::plain, message.metadata, [] {});
  const Publishing how{.durable = spec_.sync, .may_link = false};
  const Path envelope = envelope_beside(path);
  check_vacant(path, false);
  if (spec_.recipients.given()) {
    write_whole(envelope, companion_of(envelope, "new-" + new_id()), bytes_of(key_.envelope),
                envelope_metadata(message.metadata), how);
  }
  claim_.staging().publish_as(path, how);
}

Claim::FinishedMessage FileWriter::close() {
  if (spec_.sync) writer_->sync();
  writer_->close();
  writer_.reset();
  if (settings_.should_stop && settings_.should_stop()) throw stopped_by_caller(name_);
  const Metadata metadata = prepare_access(claim_.staging().partial(), spec_.path, console_);
  return {spec_.path, header_, plan_.output_size(), metadata, key_.envelope, !file_->has_size()};
}

void FileWriter::publish() {
  claim_.publish(*file_, close());
  if (spec_.recipients.given()) share_acl(spec_.path, envelope_path_of(claim_.place()), console_);
}

}  // namespace aes_cluster
