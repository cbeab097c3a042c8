#include "job/read_back.hpp"

#include <fmt/core.h>

#include "compression/compressed_message.hpp"
#include "core/host_buffer.hpp"
#include "core/openssl.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t step_bytes = 2 * mib;
constexpr std::uint64_t piece_bytes = 32 * step_bytes;  // what a thread does with one opening of the files
constexpr unsigned most_reading_threads = 16;

Error difference(const Pass& pass, std::uint64_t index, std::uint64_t at) {
  return pass.purpose == Purpose::read_back ? read_back_error(pass.destination().name_of(index))
                                            : mismatch_error(pass, index, at);
}

// Null unless the job compresses the item.
std::shared_ptr<CompressedMessage> compressed_output(const Pass& pass, std::uint64_t index) {
  if (!pass.compresses(index)) return nullptr;
  Entry entry = pass.work.entry(index);
  entry.size = pass.bytes_of_item(index);
  return compressed_file(entry, pass.destination().name_of(index), false);
}

// Reads one item's output from the storage, and turns it into the input again.
class Reversal {
 public:
  // `compressed` is what compressed_output gives.
  Reversal(const Pass& pass, std::uint64_t index, std::shared_ptr<CompressedMessage> compressed)
      : pass_(pass), index_(index), forward_(pass.plan_of(index)) {
    // The key is derived anew from the header, as a later job will derive it.
    backward_ = pass.keys.output.format
                    ->join(pass.work.entry(index).data, Direction::decrypt, pass.destination().name_of(index))
                    .plan;
    backward_.input_bytes = forward_.whole().output_bytes();
    if (forward_.cipher.mode == Mode::reseal)
      backward_.cipher = Cipher::resealing(backward_.cipher, forward_.cipher);
    Stores stores = pass.workers.stores();
    stores.through_mpi = nullptr;
    stored_ = pass.destination().read_back(index, pass.work.entry(index).data,
                                           [reader = stores.for_reading()](File file) {
                                             file.drop_cache();
                                             return reader(std::move(file));
                                           });
    if (!compressed) return;
    try {
      compressed->open(*stored_, backward_.cipher);
    } catch (const Error& error) {
      throw error.code() == ExitCode::damaged ? difference(pass, index, 0) : error;
    }
    stored_ = read_expanded(std::move(compressed), std::move(stored_));
  }

  [[nodiscard]] const Plan& forward() const { return forward_; }

  // Gives `take` each step's units, and the input that the output holds for them.
  void run(Range units, const std::function<void(Range, ConstBytes)>& take) const {
    const Mode mode = forward_.cipher.mode;
    const std::uint64_t step = std::min(
        pass_.compresses(index_) ? largest_frame_units : step_bytes / plain_unit_bytes(mode), units.size());
    const HostBuffer stored = HostBuffer::pageable(task_buffer_bytes(mode, step) + page_bytes());
    std::vector<std::uint8_t> opened(task_buffer_bytes(mode, step));
    for (Range some{units.begin, units.begin}; some.end < units.end && !pass_.team.halted();) {
      some = {some.end, std::min(some.end + step, units.end)};
      const Fragment original = forward_.fragment(some);
      const LoadedFragment loaded = read(some, stored.bytes());
      const Task& task = loaded.fragment.task;
      const Bytes result = Bytes(opened).first(task.output_bytes());
      {
        const Timed timed(pass_.team.trace(), loaded.expand ? Phase::expand : Phase::cipher, no_fragment,
                          task.plaintext_bytes());
        if (!compute_loaded(loaded, stored.bytes(), result).empty())
          throw difference(pass_, index_, original.input.begin);
      }
      const ConstBytes padding = result.subspan(original.input.size());
      if (std::ranges::count(padding, padding.size()) != std::ssize(padding))
        throw difference(pass_, index_, original.input.end);
      take(some, result.first(original.input.size()));
      pass_.team.add_progress(original.plaintext_bytes());
    }
  }

 private:
  [[nodiscard]] LoadedFragment read(Range units, Bytes buffer) const {
    const Timed timed(pass_.team.trace(), Phase::read);
    return read_stored(*stored_, backward_, units, buffer);
  }

  const Pass& pass_;
  std::uint64_t index_;
  Plan forward_;
  Plan backward_;
  std::unique_ptr<ItemReader> stored_;
};

// Some units of one file.
struct Piece {
  std::uint64_t index;
  Range units;
  std::shared_ptr<CompressedMessage> compressed;  // the pieces of a file share it, and the last lets it go
};

void compare(const Pass& pass, const Piece& piece) {
  const Reversal reversal(pass, piece.index,
                          piece.compressed ? piece.compressed : compressed_output(pass, piece.index));
  const Plan& plan = reversal.forward();
  const std::unique_ptr<ItemReader> input = pass.open_input(piece.index, {});
  std::vector<std::uint8_t> buffer;
  reversal.run(piece.units, [&](Range units, ConstBytes found) {
    const Timed timed(pass.team.trace(), Phase::read);
    buffer.resize(task_buffer_bytes(plan.cipher.mode, units.size()));
    const LoadedFragment loaded = read_stored(*input, plan, units, buffer);
    if (text_of(Bytes(buffer).subspan(loaded.input_offset, found.size())) == text_of(found)) return;
    pass.check_input(piece.index, *input);
    throw difference(pass, piece.index, loaded.fragment.input.begin);
  });
  if (pass.purpose == Purpose::read_back) return;
  pass.check_input(piece.index, *input);
  if (pass.work.is_small(piece.index)) pass.reports.done(piece.index, pass.work.entry(piece.index).data);
}

}  // namespace

bool is_read_back(const WorkList& work, std::uint64_t index) {
  return work.is_wanted(index, EntryKind::file) && work.items[index].action != Action::authenticate;
}

Round read_back_rounds(const Pass& pass) {
  std::vector<std::uint64_t> items;
  for (std::uint64_t i = 0; i < pass.work.size(); ++i) {
    if (is_read_back(pass.work, i)) items.push_back(i);
  }
  return comparing_rounds(pass, items);
}

Round comparing_rounds(const Pass& pass, const std::vector<std::uint64_t>& items) {
  const auto pieces = std::make_shared<std::vector<Piece>>();
  for (const std::uint64_t i : items) {
    const Plan plan = pass.layout_of(i);
    const std::uint64_t step = piece_bytes / plain_unit_bytes(plan.cipher.mode);
    // A file of one piece gets its own when its turn comes.
    const auto compressed = plan.units().end > step ? compressed_output(pass, i) : nullptr;
    for (std::uint64_t unit = 0; unit < plan.units().end; unit += step) {
      const bool is_own = std::cmp_equal(pieces->size() % pass.workers.readers(), pass.team.rank());
      pieces->push_back({i, {unit, std::min(unit + step, plan.units().end)}, is_own ? compressed : nullptr});
    }
  }
  const unsigned threads =
      threads_for(pass, std::clamp(pass.team.communicator().cores(), 4U, most_reading_threads));
  return in_turn(pass.team, pass.workers.readers(), threads, pieces->size(),
                 [&pass, pieces](std::uint64_t i) {
                   const Piece piece = std::move((*pieces)[i]);
                   pass.attempt(piece.index, [&] { compare(pass, piece); });
                 });
}

void read_back_pipe(const Pass& pass) {
  const Reversal reversal(pass, 0, compressed_output(pass, 0));
  Sha256 digest;
  reversal.run(reversal.forward().units(), [&](Range /*units*/, ConstBytes found) {
    if (pass.team.stopping()) throw stopped_error(pass.work.name);
    digest.add(found);
  });
  if (pass.team.halted()) throw Halted();
  if (digest.finish() != pass.input.digests().after_header)
    throw read_back_error(pass.destination().name_of(0));
}

}  // namespace aes_cluster
