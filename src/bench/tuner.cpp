#include "bench/tuner.hpp"

#include <fmt/core.h>

#include "bench/contenders.hpp"
#include "bench/repeats.hpp"
#include "core/error.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "format/format.hpp"

namespace aes_cluster {
namespace {

using namespace bench;

// A kernel this many times slower than the best, each at its own size of block, is not tried further.
constexpr double hopeless_ratio = 4;
constexpr std::size_t finalist_count = 3;

double rate(const BenchRow& row) { return rates_of(row).median; }

void keep_faster(BenchRow& best, const BenchRow& trial) {
  if (best.seconds.empty() || rate(trial) > rate(best)) best = trial;
}

struct Candidate {
  Contender contender;
  BenchRow best;
};

// The kernels race alone first, which is cheap and finds each one's size of block. The best few then race
// through the pipeline.
class Search {
 public:
  Search(const Conditions& conditions, std::vector<BenchRow>& trials)
      : conditions_(conditions), trials_(trials), bench_(conditions, HostMemory::pinned) {}

  Tuned run(const std::vector<Contender>& contenders) {
    const std::vector<Candidate> finalists = race_alone(contenders);
    Tuned tuned{finalists.front().best, {}};
    for (const Candidate& finalist : finalists) {
      for (const Transfers& transfers : pipelines()) {
        keep_faster(tuned.with_transfers,
                    note(bench_.with_transfers(finalist.contender, finalist.best.block_threads, transfers)));
      }
    }
    return tuned;
  }

 private:
  const BenchRow& note(BenchRow trial) { return trials_.emplace_back(std::move(trial)); }

  std::vector<Candidate> race_alone(const std::vector<Contender>& contenders) {
    const unsigned first_size = conditions_.block_threads.empty() ? 0 : conditions_.block_threads.front();
    std::vector<Candidate> field;
    field.reserve(contenders.size());
    for (const Contender& each : contenders)
      field.push_back({each, note(bench_.alone(each, {first_size, 0}))});
    const auto rate_of = [](const Candidate& candidate) { return rate(candidate.best); };
    const double leader = rate_of(std::ranges::max(field, {}, rate_of));
    for (Candidate& candidate : field) {
      if (candidate.contender.kernel.design && rate_of(candidate) * hopeless_ratio >= leader)
        try_block_sizes(candidate);
    }
    std::ranges::stable_sort(field, std::greater(), rate_of);
    field.resize(std::min(field.size(), finalist_count));
    return field;
  }

  void try_block_sizes(Candidate& candidate) {
    const unsigned tried = candidate.best.block_threads;
    const std::vector<unsigned> usual{32, 64, 128, 256, 512, 1024};
    for (const unsigned threads : conditions_.block_threads.empty() ? usual : conditions_.block_threads) {
      if (threads != tried)
        keep_faster(candidate.best, note(bench_.alone(candidate.contender, {threads, 0})));
    }
  }

  // Fragments stop growing once one holds the input, and streams once there is one for each fragment.
  [[nodiscard]] std::vector<Transfers> pipelines() const {
    std::vector<Transfers> list;
    const bool fixed_size = conditions_.fragment_size != 0, fixed_streams = conditions_.streams != 0;
    for (std::uint64_t bytes = fixed_size ? conditions_.fragment_size : 256 * kib;; bytes *= 4) {
      for (unsigned streams = fixed_streams ? conditions_.streams : 1;; streams *= 2) {
        list.push_back({bytes, {streams}});
        if (fixed_streams || streams >= std::min<std::uint64_t>(divide_up(conditions_.size, bytes), 16))
          break;
      }
      if (fixed_size || bytes >= std::min(conditions_.size, 64 * mib)) return list;
    }
  }

  const Conditions& conditions_;
  std::vector<BenchRow>& trials_;
  ContenderBench bench_;
};

std::vector<Contender> entrants(BenchSettings settings, const MeasurableGpus& gpus, Mode mode,
                                BenchReport& report) {
  if (settings.kernels.empty()) {
    for (const KernelInfo& kernel : gpus.list_kernels()) {
      if (kernel.does(mode)) settings.kernels.push_back(kernel.name);
    }
  }
  std::vector<Contender> list = contenders(settings, gpus);
  std::erase_if(list, [&](const Contender& each) { return !can_run(each, gpus, report); });
  if (!list.empty()) return list;
  throw Error(ExitCode::usage, "tune: none of these kernels does this cipher on this GPU",
              "leave out --kernel; a design needs --format raw and its --cipher");
}

}  // namespace

TuneReport run_tuner(const BenchSettings& settings, const MeasurableGpus& gpus) {
  const Mode mode = settings.mode.value_or(Mode::seal);
  BenchSettings tuning = settings;
  tuning.mode = mode;
  tuning.groups = {"designs", "transfers"};
  validate(tuning, gpus);
  const GpuList found = gpus.list();
  if (found.gpus.empty()) {
    throw Error(ExitCode::failure, "tune: nothing to tune without a GPU: " + found.why_none,
                "run it on a node with a GPU");
  }
  const std::vector<Conditions> each_size = conditions_for_each_size(tuning, gpus, found);
  TuneReport report{.trials = {.settings = describe(each_size.back(), found)}, .mode = mode};
  const std::vector<Contender> list = entrants(tuning, gpus, mode, report.trials);
  for (const Conditions& conditions : each_size)
    report.best.push_back(Search(conditions, report.trials.rows).run(list));
  return report;
}

std::string tuned_config(const TuneReport& report) {
  const BenchRow& best = report.best.back().with_transfers;
  std::string text = fmt::format("# From aes_cluster tune: {} of {} at {:.3g} GB/s, host to host, on {}.\n",
                                 show_size(best.bytes), best.name, rate(best),
                                 printable(std::get<std::string>(report.trials.settings.at("gpu"))));
  if (!has_tags(report.mode)) {
    text += fmt::format("format: raw\ncipher: {}\n", name_of(raw_cipher_of(report.mode)));
  }
  text += fmt::format("backend: gpu\nkernel: {}\nfragment-size: {}\nstreams: {}\n", best.kernel,
                      best.fragment_bytes, best.streams);
  if (best.block_threads == 0) return text;
  return text + fmt::format(
                    "# This kernel is a design for study: see `aes_cluster bench --only leaks`.\n"
                    "block-threads: {}\nhost-memory: {}\nstream-order: {}\n",
                    best.block_threads, best.host_memory, best.stream_order);
}

}  // namespace aes_cluster
