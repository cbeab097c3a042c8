#include "api/file_writer.hpp"

#include <fstream>

#include "job/protection.hpp"
#include "pipeline/schedule.hpp"

namespace aes_cluster {
namespace {

// That of any new file. Asking umask() would change it for a moment, for every thread.
mode_t mode_of_a_new_file() {
  std::ifstream status("/proc/self/status");
  mode_t mask = 077;
  for (std::string word; status >> word && word != "Umask:";) continue;
  if (status) status >> std::oct >> mask;
  return 0666 & ~mask;
}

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
    GpuScratch* const scratch = lanes_.scratch(request.lane);
    const Located<Bytes> room =
        (scratch != nullptr ? scratch->bytes() : Located<Bytes>{request.buffer}).part({0, range.size()});
    std::vector<GpuScratch::Copy> copies;
    for (const Piece<ConstBytes>& piece : pieces) {
      std::uint8_t* const to = room.bytes.data() + piece.offset;
      scratch != nullptr ? copies.push_back({to, piece.buffer.bytes})
                         : static_cast<void>(std::ranges::copy(piece.buffer.host_bytes(), to));
    }
    if (scratch != nullptr) scratch->copy(copies);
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

}  // namespace

FileWriter::FileWriter(FileSettings settings, std::optional<std::uint64_t> size)
    : settings_(std::move(settings)),
      console_(settings_.warn),
      output_(make_file_output({spec_, key_, envelope_, work_, console_})) {
  ProtectedPaths paths = protected_settings(spec_);
  output_->claim(paths);
  choose_key();
  work_ = list_single_message(spec_.output.path, Direction::encrypt, *key_.format, "");
  SingleMessage& message = *work_.single;
  message.is_pipe = !size;
  message.metadata.mode = mode_of_a_new_file();
  // A file that its owner had closed to others stays so when it is saved again.
  if (const auto replaced = status_of(spec_.output.path)) message.metadata.mode &= replaced->st_mode | 0600;
  set_input_size(message.plan, size.value_or(0), work_.name);
  output_->prepare();
  stores_ = {.read_mode = ReadMode::automatic,
             .write_mode = WriteMode::automatic,
             .durable = spec_.output.sync,
             .job_bytes = size.value_or(0),
             .cores = cores_for_a_call()};
  forecast_ = stores_.forecast("", spec_.output.path);
  writer_ = output_->open({0, Access::write, stores_, nullptr});
  writer_->put(0, bytes_of(work_.entry(0).data));
}

void FileWriter::choose_key() {
  if (settings_.key) {
    key_ = settings_.in_format(*settings_.key);
    return;
  }
  KeyChooser keys(spec_, console_);
  // A new key must be backed up, so none is made if nobody can be told.
  if (!settings_.warn && !spec_.output.recipients.given()) keys.require_own_key();
  key_ = keys.for_output(false, false, envelope_);
}

void FileWriter::seal(const Pieces<ConstBytes>& pieces, int device, const RangeSet& chunks) {
  if (chunks.empty()) return;
  FileLanes lanes(
      {device, forecast_, output_->traits().in_order ? 1 : chunks.size(), work_.name, settings_.should_stop});
  Sealing ends(work_.single->plan, pieces, chunks, lanes, *writer_);
  lanes.run(ends, ends);
}

void FileWriter::write_all(std::vector<Piece<ConstBytes>> given, CallerStream stream) {
  wait_for_stream(residences_of(given), stream, settings_.should_stop, work_.name);
  const Pieces<ConstBytes> pieces(std::move(given));
  const std::map<int, RangeSet> chunks = chunks_by_device(pieces, work_.single->plan.units());
  if (output_->traits().in_order) {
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
    Plan& plan = work_.single->plan;
    const std::uint64_t before = plan.input_bytes;
    set_input_size(plan, before + data.bytes.size(), work_.name);
    const Range whole{before / chunk_bytes, plan.input_bytes / chunk_bytes};
    seal(Pieces<ConstBytes>({{before - tail_.size(), {tail_}}, {before, data}}), on_the_cpu, RangeSet(whole));
    if (!whole.empty()) tail_.clear();
    const ConstBytes rest = data.bytes.last(plan.input_bytes % chunk_bytes - tail_.size());
    tail_.insert(tail_.end(), rest.begin(), rest.end());
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void FileWriter::finish() {
  if (failure_) std::rethrow_exception(failure_);
  SingleMessage& message = *work_.single;
  const std::uint64_t last = message.plan.input_bytes / chunk_bytes;
  seal(Pieces<ConstBytes>({{last * chunk_bytes, {tail_}}}), on_the_cpu, RangeSet({last, last + 1}));
  // An empty pipe is a sign of a failure, but a caller that finishes an empty file means to.
  if (message.plan.input_bytes == 0) message.is_pipe = false;
  publish();
}

void FileWriter::publish() {
  if (spec_.output.sync) writer_->sync();
  writer_->close();
  writer_.reset();
  if (settings_.should_stop && settings_.should_stop()) throw stopped_by_caller(work_.name);
  output_->publish(std::nullopt);
}

}  // namespace aes_cluster
