#include "run/tree/small_files.hpp"

#include "core/stop.hpp"
#include "engine/cpu_engine.hpp"
#include "io/posix_store.hpp"
#include "pipeline/pipeline.hpp"

namespace aes_cluster {
namespace {

// Opening, keying and creating a file take about as long as this many bytes.
constexpr std::uint64_t cost_of_a_file = 32 * kib;
constexpr std::uint64_t batch_cost = 2 * largest_small_file;  // which also bounds a batch's bytes
constexpr unsigned most_small_file_threads = 32;

std::uint64_t cost_of(const Entry& entry) { return cost_of_a_file + encrypted_size(entry); }

}  // namespace

struct SmallFiles::Item {
  std::uint64_t index;
  const Entry& entry;
  Bytes input;   // the whole file
  Bytes output;  // likewise
  std::string header{};
  bool good = true;
};

SmallFiles::SmallFiles(const Job& job, TreeFiles& tree, const std::vector<std::uint64_t>& files, int readers)
    : job_(job), tree_(tree) {
  std::uint64_t total = 0;
  for (const std::uint64_t index : files) total += cost_of(tree.entry(index));
  const std::uint64_t each = total / narrow<unsigned>(readers) + 1;
  std::uint64_t before = 0;
  for (const std::uint64_t index : files) {
    if (std::cmp_equal(before / each, job.team.rank())) files_.push_back(index);
    before += cost_of(tree.entry(index));
  }
}

bool SmallFiles::run(std::uint64_t until_ns) {
  Team& team = job_.team;
  const Options& options = job_.options;
  const unsigned wanted = !options.overlap ? 1
                          : options.threads != 0
                              ? options.threads
                              : std::min(team.communicator().cores(), most_small_file_threads);
  if (next_ == files_.size()) return true;
  in_parallel(team, narrow<unsigned>(std::min<std::size_t>(wanted, files_.size())), [&](unsigned /*lane*/) {
    const HostBuffer input = HostBuffer::pageable(batch_cost);
    const HostBuffer output = HostBuffer::pageable(batch_cost);
    while (!team.halted() && !team.stopping() && !stop_requested()) {
      std::uint64_t fragment = 0;
      const std::span<const std::uint64_t> batch = next_batch(fragment);
      if (batch.empty()) return;
      do_batch(batch, fragment, input.bytes(), output.bytes());
      if (now_ns() >= until_ns) return;
    }
  });
  return next_ == files_.size();
}

std::span<const std::uint64_t> SmallFiles::next_batch(std::uint64_t& fragment) {
  const std::lock_guard lock(mutex_);
  const std::size_t first = next_;
  for (std::uint64_t cost = 0; next_ < files_.size(); ++next_) {
    cost += cost_of(tree_.entry(files_[next_]));
    if (cost > batch_cost) break;
  }
  if (first < next_) fragment = first_batch_number + files_[first];
  return std::span(files_).subspan(first, next_ - first);
}

void SmallFiles::do_batch(std::span<const std::uint64_t> batch, std::uint64_t fragment, Bytes input,
                          Bytes output) {
  const bool encrypting = job_.options.direction() == Direction::encrypt;
  const auto take = [](Bytes& buffer, std::size_t size) {
    return std::exchange(buffer, buffer.subspan(size)).first(size);
  };
  std::vector<Item> items;
  std::uint64_t bytes = 0;
  for (const std::uint64_t index : batch) {
    const Entry& entry = tree_.entry(index);
    const std::uint64_t sealed = encrypted_size(entry);
    items.push_back({index, entry, take(input, encrypting ? entry.size : sealed),
                     take(output, encrypting ? sealed : entry.size)});
    bytes += entry.size;
  }
  const auto stage = [&](Phase phase, const auto& action) {
    const Timed timed(job_.team.trace(), phase, fragment, bytes);
    for (Item& item : items) item.good = item.good && tree_.attempt(item.index, [&] { action(item); });
  };
  stage(Phase::read, [&](Item& item) { read(item); });
  stage(Phase::cipher, [&](Item& item) { transform(item); });
  stage(tree_.output() ? Phase::write : Phase::read, [&](Item& item) { deliver(item); });
  job_.team.add_progress(bytes);
}

void SmallFiles::read(Item& item) const {
  const File file = tree_.open_source(item.entry);
  file.read_at(0, item.input);
  tree_.check_source(file, item.entry);
}

void SmallFiles::transform(Item& item) const {
  Message message;
  if (job_.options.direction() == Direction::encrypt) {
    message = tree_.format().begin();
    message.plan.input_bytes = item.entry.size;
    std::ranges::copy(message.header, item.output.begin());
  } else {
    message = {item.entry.data, tree_.plan_of(item.entry)};
  }
  const Plan& plan = message.plan;
  const RangeSet damaged =
      run_on_cpu(plan.whole(), item.input.subspan(plan.input_start), item.output.subspan(plan.output_start));
  if (!damaged.empty())
    throw damage_error(tree_.source_name(item.entry), plan.fragment(plan.units()), damaged);
  item.header = std::move(message.header);
}

void SmallFiles::deliver(const Item& item) const {
  if (const auto& output = tree_.output()) {
    File file = output->open(target_path(item.entry, job_.options.direction()), O_WRONLY | O_CREAT | O_EXCL);
    file.write_at(0, item.output);
    tree_.finish_target(file, item.entry);
  } else if (auto original = tree_.open_original(item.entry)) {
    PosixStore store(std::move(*original), false);
    if (const auto at = first_difference(store, 0, item.output, false))
      throw tree_.difference_from_original(item.entry)(*at);
  }
  tree_.note_done(item.index, item.header);
}

}  // namespace aes_cluster
