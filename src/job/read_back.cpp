#include "job/read_back.hpp"

#include <fmt/core.h>

#include "core/host_buffer.hpp"
#include "core/openssl.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t step_bytes = 2 * mib;
constexpr std::uint64_t piece_bytes = 32 * step_bytes;  // what a thread does with one opening of the files
constexpr unsigned most_reading_threads = 16;

// Reads one item's output from the storage, and turns it into the input again.
class Reversal {
 public:
  Reversal(const Pass& pass, std::uint64_t index)
      : pass_(pass), name_(pass.destination().name_of(index)), forward_(pass.plan_of(index)) {
    // The key is derived anew from the header, as a later job will derive it.
    backward_ = pass.keys.output.format->join(pass.work.entry(index).data, Direction::decrypt, name_).plan;
    backward_.input_bytes = forward_.whole().output_bytes();
    if (forward_.cipher.mode == Mode::reseal)
      backward_.cipher = Cipher::resealing(backward_.cipher, forward_.cipher);
    Stores stores = pass.workers.stores();
    stores.through_mpi = nullptr;
    stored_ = pass.destination().read_back(index, [reader = stores.for_reading()](File file) {
      file.drop_cache();
      return reader(std::move(file));
    });
  }

  [[nodiscard]] const Plan& forward() const { return forward_; }

  // Gives `take` each step's units, and the input that the output holds for them.
  void run(Range units, const std::function<void(Range, ConstBytes)>& take) const {
    const Mode mode = forward_.cipher.mode;
    const std::uint64_t step = std::min(step_bytes / plain_unit_bytes(mode), units.size());
    const HostBuffer stored = HostBuffer::pageable(task_buffer_bytes(mode, step) + page_bytes());
    std::vector<std::uint8_t> opened(task_buffer_bytes(mode, step));
    for (Range some{units.begin, units.begin}; some.end < units.end && !pass_.team.halted();) {
      some = {some.end, std::min(some.end + step, units.end)};
      const Fragment original = forward_.fragment(some);
      const LoadedFragment loaded = read(some, stored.bytes());
      const Task& task = loaded.fragment.task;
      const Bytes result = Bytes(opened).first(task.output_bytes());
      {
        const Timed timed(pass_.team.trace(), Phase::cipher, no_fragment, task.plaintext_bytes());
        if (!run_on_cpu(task, stored.bytes().subspan(loaded.input_offset, task.input_bytes), result).empty())
          throw read_back_error(name_);
      }
      const ConstBytes padding = result.subspan(original.input.size());
      if (std::ranges::count(padding, padding.size()) != std::ssize(padding)) throw read_back_error(name_);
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
  std::string name_;
  Plan forward_;
  Plan backward_;
  std::unique_ptr<ItemReader> stored_;
};

// The ranks take the pieces of all the files in turn, and each rank's threads share its pieces.
class ReadBack {
 public:
  explicit ReadBack(const Pass& pass) : pass_(pass) {}

  bool run(std::uint64_t until_ns) {
    Team& team = pass_.team;
    if (std::cmp_greater_equal(team.rank(), pass_.workers.readers())) return true;
    const LaneSettings& lanes = pass_.spec.engine.lanes;
    const unsigned usual = std::clamp(team.communicator().cores(), 4U, most_reading_threads);
    std::atomic<bool> exhausted = false;
    in_parallel(team,
                !lanes.overlap       ? 1
                : lanes.threads != 0 ? lanes.threads
                                     : usual,
                [&](unsigned /*lane*/) {
                  while (!team.halted() && !team.stopping()) {
                    const std::optional<Piece> piece = next();
                    if (!piece) exhausted = true;
                    if (!piece) return;
                    pass_.attempt(piece->index, [&] { compare(*piece); });
                    if (now_ns() >= until_ns) return;
                  }
                });
    return exhausted;
  }

 private:
  struct Piece {
    std::uint64_t index;
    Range units;
  };

  std::optional<Piece> next() {
    const std::lock_guard lock(mutex_);
    const WorkList& work = pass_.work;
    for (; index_ < work.size(); ++index_, unit_ = 0) {
      if (!listed_[index_]) continue;
      const Plan plan = pass_.layout_of(index_);
      const std::uint64_t step = piece_bytes / plain_unit_bytes(plan.cipher.mode);
      while (unit_ < plan.units().end) {
        const Range units{unit_, std::min(unit_ + step, plan.units().end)};
        unit_ = units.end;
        if (std::cmp_equal(pieces_++ % pass_.workers.readers(), pass_.team.rank()))
          return Piece{index_, units};
      }
    }
    return std::nullopt;
  }

  void compare(const Piece& piece) const {
    const Reversal reversal(pass_, piece.index);
    const Plan& plan = reversal.forward();
    const std::unique_ptr<ItemReader> input = pass_.open_input(piece.index, {});
    std::vector<std::uint8_t> buffer;
    reversal.run(piece.units, [&](Range units, ConstBytes found) {
      const Timed timed(pass_.team.trace(), Phase::read);
      buffer.resize(task_buffer_bytes(plan.cipher.mode, units.size()));
      const LoadedFragment loaded = read_stored(*input, plan, units, buffer);
      if (text_of(Bytes(buffer).subspan(loaded.input_offset, found.size())) == text_of(found)) return;
      pass_.check_input(piece.index, *input);
      throw read_back_error(pass_.destination().name_of(piece.index));
    });
  }

  // Rank 0 hears of failures between rounds, and the others do not. So all go by the list as it was at first.
  [[nodiscard]] std::vector<bool> list() const {
    std::vector<bool> listed(pass_.work.size());
    for (std::uint64_t i = 0; i < listed.size(); ++i) listed[i] = is_read_back(pass_.work, i);
    return listed;
  }

  const Pass& pass_;
  std::vector<bool> listed_ = list();
  std::mutex mutex_;
  std::uint64_t index_ = 0;
  std::uint64_t unit_ = 0;
  std::uint64_t pieces_ = 0;
};

}  // namespace

bool is_read_back(const WorkList& work, std::uint64_t index) {
  return work.is_wanted(index, EntryKind::file) && work.items[index].action != Action::authenticate;
}

Round read_back_rounds(const Pass& pass) {
  return
      [reader = std::make_shared<ReadBack>(pass)](std::uint64_t until_ns) { return reader->run(until_ns); };
}

void read_back_pipe(const Pass& pass) {
  const Reversal reversal(pass, 0);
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
