#include "compression/slab_compressor.hpp"
#include "core/host_buffer.hpp"
#include "engine/cpu_engine.hpp"
#include "job/pass.hpp"
#include "pipeline/schedule.hpp"

namespace aes_cluster {
namespace {

// Opening, keying and creating a file take about as long as this many bytes do. They are also room for the
// rest of its first chunk and of its last, which a file that lies within a larger message brings along.
constexpr std::uint64_t cost_of_a_file = 2 * sealed_chunk_bytes;
constexpr std::uint64_t batch_cost = 2 * largest_small_file_bytes;  // which also bounds a batch's bytes
constexpr unsigned most_threads_by_default = 32;
// The trace numbers batches from here, apart from the fragments of large files.
constexpr std::uint64_t first_batch_number = std::uint64_t{1} << 40;

std::uint64_t cost_of(const WorkList& work, std::uint64_t index) {
  return cost_of_a_file + cobblestone_header_bytes +
         sealed_size(std::max(work.data_bytes(index), work.entry(index).stream_bytes));
}

// A thread that compresses or expands takes more memory than its two buffers.
unsigned most_threads_for(const Pass& pass) {
  constexpr std::uint64_t budget_bytes = 320 * mib;
  const CompressionSpec& compression = pass.spec.compression;
  const std::uint64_t more = compression.wanted ? FrameCompressor::memory_bytes(compression.level_of_cores())
                             : pass.work.plan.expands ? 2 * largest_frame_bytes
                                                      : 0;
  return std::min(most_threads_by_default, narrow<unsigned>(budget_bytes / (2 * batch_cost + more)));
}

struct InMemory {
  std::uint64_t index;
  Plan plan;
  std::string header;
  Bytes input;   // without the input's header
  Bytes output;  // with the output's header
  bool has_chunks;
  bool good = true;
  bool intact = true;
  Coding coding = Coding::plain;  // of its output, if that is encrypted
};

// Each thread takes a batch of files through read, cipher and write. The trace counts a batch as one
// fragment.
class SmallItems {
 public:
  SmallItems(const Pass& pass, const std::vector<std::uint64_t>& items) : pass_(pass) {
    std::uint64_t total = 0;
    for (const std::uint64_t index : items) total += cost_of(pass.work, index);
    const std::uint64_t each = total / pass.workers.readers() + 1;
    std::uint64_t before = 0;
    std::uint64_t room = 0;  // in the latest batch
    for (const std::uint64_t index : items) {
      const std::uint64_t cost = cost_of(pass.work, index);
      if (std::cmp_not_equal(std::exchange(before, before + cost) / each, pass.team.rank())) continue;
      if (cost > room) batches_.emplace_back();
      room = (cost > room ? batch_cost : room) - cost;
      batches_.back().push_back(index);
    }
    threads_ = threads_for(pass, std::min(pass.team.communicator().cores(), most_threads_for(pass)));
    // Threads that create files in one folder wait for each other, so each keeps to its own stretch of the
    // list.
    schedule_.emplace(RangeSet({0, batches_.size()}), batches_.size() / threads_ + 1);
  }

  bool run(std::uint64_t until_ns) {
    if (begun_ == batches_.size()) return true;
    Team& team = pass_.team;
    in_parallel(team, narrow<unsigned>(std::min<std::size_t>(threads_, batches_.size())), [&](unsigned lane) {
      const HostBuffer input = HostBuffer::pageable(batch_cost);
      const HostBuffer output = HostBuffer::pageable(batch_cost);
      std::optional<FrameCompressor> compressor;
      if (pass_.spec.compression.wanted) compressor.emplace(pass_.spec.compression.level_of_cores());
      while (!team.halted() && !team.stopping()) {
        const std::optional<Range> next = schedule_->next(lane, 1);
        if (!next) return;
        ++begun_;
        do_batch(batches_[next->begin], input.bytes(), output.bytes(), compressor);
        if (now_ns() >= until_ns) return;
      }
    });
    return begun_ == batches_.size();
  }

 private:
  void do_batch(std::span<const std::uint64_t> batch, Bytes input, Bytes output,
                std::optional<FrameCompressor>& compressor) const {
    const auto take = [](Bytes& buffer, std::size_t size) {
      return std::exchange(buffer, buffer.subspan(size)).first(size);
    };
    std::vector<InMemory> files;
    files.reserve(batch.size());
    std::uint64_t bytes = 0;
    for (const std::uint64_t index : batch) {
      const Plan plan = pass_.layout_of(index);
      const Fragment all = plan.fragment(plan.units());
      const std::uint64_t size = pass_.work.data_bytes(index);
      // An empty file within a larger message needs none of its chunks.
      const bool has_chunks = !plan.window.empty();
      files.push_back(
          {index, plan, pass_.work.entry(index).data, take(input, has_chunks ? all.input.size() : 0),
           take(output, has_chunks ? plan.output_start + all.task.output_bytes() : 0), has_chunks});
      files.back().coding = pass_.work.entry(index).coding;
      bytes += size;
    }
    const auto stage = [&](Phase phase, const auto& action) {
      const Timed timed(pass_.team.trace(), phase, first_batch_number + batch.front(), bytes);
      for (InMemory& file : files) file.good = file.good && pass_.attempt(file.index, [&] { action(file); });
    };
    const auto is_sealed = [](const InMemory& file) { return file.has_chunks && !file.plan.expands; };
    const auto is_compressed = [](const InMemory& file) { return file.has_chunks && file.plan.expands; };
    const auto stage_for = [&](Phase phase, const auto& applies, const auto& action) {
      if (phase == Phase::expand && std::ranges::none_of(files, applies)) return;
      stage(phase, [&](InMemory& file) {
        if (applies(file)) action(file);
      });
    };
    stage_for(Phase::read, is_sealed, [&](InMemory& file) { read(file); });
    if (compressor && pass_.purpose == Purpose::produce)
      stage(Phase::compress, [&](InMemory& file) { compress(file, *compressor); });
    stage_for(Phase::cipher, is_sealed, [&](InMemory& file) { transform(file); });
    stage_for(Phase::expand, is_compressed, [&](InMemory& file) { expand(file); });
    stage(pass_.purpose == Purpose::produce && pass_.traits.stored ? Phase::write : Phase::read,
          [&](InMemory& file) { deliver(file); });
    pass_.team.add_progress(bytes);
  }

  [[nodiscard]] bool has_compressed(const InMemory& file) const {
    return pass_.spec.operation == Operation::encrypt && file.coding == Coding::compressed &&
           !pass_.only_authenticates(file.index);
  }

  void read(InMemory& file) const {
    const std::unique_ptr<ItemReader> reader = pass_.open_input(file.index, {});
    reader->read(file.plan, file.plan.units(), file.input);
    pass_.check_input(file.index, *reader);
  }

  // A file that would not shrink stays an ordinary message.
  void compress(InMemory& file, FrameCompressor& compressor) const {
    const std::optional<std::string> stream = stream_if_smaller(file.input, compressor);
    if (!stream) return;
    file.input = file.input.first(stream->size());
    std::ranges::copy(bytes_of(*stream), file.input.begin());
    file.header.clear();
    file.coding = Coding::compressed;
  }

  // Its frames are read, opened and expanded in one go.
  void expand(InMemory& file) const {
    const Plan plan = pass_.plan_of(file.index);
    const std::unique_ptr<ItemReader> reader = pass_.open_input(file.index, {});
    const LoadedFragment loaded = read_stored(*reader, plan, plan.units(), file.input);
    const RangeSet damaged = compute_loaded(loaded, file.input, file.output);
    pass_.check_input(file.index, *reader);
    file.intact = pass_.accepts(file.index, loaded.fragment, damaged);
    file.output = file.output.subspan(loaded.fragment.skipped, loaded.fragment.output.end);
  }

  void transform(InMemory& file) const {
    Plan& plan = file.plan;
    if (file.header.empty() && writes_ciphertext(pass_.spec.operation)) {
      Message message = pass_.keys.output.format->begin_as(file.coding);
      plan = pass_.plan_with(file.index, message.plan.cipher);
      file.header = std::move(message.header);
    } else {
      plan = pass_.plan_of(file.index);
    }
    if (has_compressed(file)) plan.input_bytes = file.input.size();
    std::copy_n(file.header.begin(), plan.output_start, file.output.begin());
    const Fragment all = plan.fragment(plan.units());
    const RangeSet damaged =
        run_on_cpu(all.task, file.input, file.output.subspan(plan.output_start, all.task.output_bytes()));
    file.intact = pass_.accepts(file.index, all, damaged);
    file.output = file.output.subspan(all.skipped, all.output.end);
  }

  void deliver(const InMemory& file) const {
    if (const std::unique_ptr<Writer> writer = pass_.open_output(file.index, {})) {
      if (file.intact) writer->put(0, file.output);
      pass_.close_output(file.index, *writer);
    }
    if (has_compressed(file)) pass_.reports.compressed(file.index, file.input.size());
    pass_.reports.done(file.index, file.header);
  }

  const Pass& pass_;
  std::vector<std::vector<std::uint64_t>> batches_;  // this rank's items
  unsigned threads_;
  std::optional<Schedule> schedule_;  // of the batches
  std::atomic<std::size_t> begun_ = 0;
};

}  // namespace

Round small_item_rounds(const Pass& pass, const std::vector<std::uint64_t>& items) {
  return [small = std::make_shared<SmallItems>(pass, items)](std::uint64_t until_ns) {
    return small->run(until_ns);
  };
}

}  // namespace aes_cluster
