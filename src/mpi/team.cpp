#include "mpi/team.hpp"

#include <fmt/core.h>

#include <csignal>
#include <future>

#include "core/stop.hpp"

namespace aes_cluster {
namespace {

constexpr std::chrono::milliseconds pulse_period(100);
constexpr std::size_t most_events = 200'000;  // in the whole log
constexpr std::size_t fewest_events_a_rank = 256;

std::optional<Error> failure_of(const Team::Step& step) {
  try {
    step();
  } catch (const Halted&) {
    return std::nullopt;
  } catch (...) {
    return as_error(std::current_exception());
  }
  return std::nullopt;
}

}  // namespace

Team::Team(Communicator& communicator)
    : communicator_(&communicator),
      trace_(std::max(fewest_events_a_rank, most_events / narrow<std::size_t>(communicator.size()))) {}

void Team::together(const Step& step, const Watcher& watcher) {
  auto running = std::async(std::launch::async, [&] {
    std::optional<Error> failure = failure_of(step);
    if (failure) halt();
    return failure;
  });
  std::optional<Error> failure;
  std::optional<Timed> waiting;
  for (bool any_busy = true; any_busy;) {
    if (running.valid() && running.wait_for(pulse_period) == std::future_status::ready) {
      failure = running.get();
      if (size() > 1 && set_up_) waiting.emplace(trace_, Phase::wait);
    }
    std::array<std::uint64_t, 4> pulse{running.valid(), halted_, stop_requested(), progress_};
    try {
      communicator_->sum(pulse);
    } catch (const Halted&) {
      if (running.valid()) failure = running.get();  // the step's own transfer lost the link
      if (failure) throw Error(*failure);
      throw;
    }
    const auto [busy, halted, stopping, progress] = pulse;
    any_busy = busy != 0;
    if (halted != 0) halt();
    if (stopping != 0) stop_agreed_ = true;
    if (const Watcher& told = watcher ? watcher : usual_watcher_; told && halted == 0) told(progress);
  }
  if (halted_) share_failure(failure);
}

void Team::in_groups(int group, const Step& work) {
  if (size() == 1) return work();
  Team all(*communicator_);
  const std::unique_ptr<Communicator> part = communicator_->split(group);
  std::optional<Timed> waiting;
  const auto step = [&] {
    try {
      work();
    } catch (const SharedError&) {
      throw;
    } catch (...) {
      part->give_up();  // the rest of the group does not know, and would wait for this rank
      throw;
    }
    end_setup();
    waiting.emplace(trace_, Phase::wait);
  };
  const auto pass_on_signal = [&](std::uint64_t /*progress*/) {
    if (all.stop_agreed() && !stop_requested() && std::raise(SIGTERM) != 0) throw file_error("raise", "stop");
  };
  communicator_ = part.get();
  try {
    all.together(step, pass_on_signal);
  } catch (...) {
    communicator_ = &all.communicator();
    throw;
  }
  communicator_ = &all.communicator();
  stop_agreed_ = all.stop_agreed();
}

void Team::add_progress(std::uint64_t bytes) {
  progress_ += bytes;
  if (produces_) trace_.count_produced_bytes(bytes);
}

void Team::reset_progress(bool produces) {
  progress_ = 0;
  produces_ = produces;
}

void Team::end_setup() {
  if (std::exchange(set_up_, true)) return;
  trace_.record(
      {.phase = Phase::setup, .ns = {communicator_->start_ns(), now_ns()}, .thread = thread_number()});
}

void Team::lead(const Step& step) {
  together([&] {
    if (leads()) step();
  });
}

std::uint64_t Team::count(bool condition) {
  std::array<std::uint64_t, 1> total{condition};
  communicator_->sum(total);
  return total[0];
}

void Team::share_failure(const std::optional<Error>& own) {
  const std::string where = leads() ? "" : fmt::format(" (on rank {})", communicator_->launched_rank());
  std::string serialized = own ? serialize(Error(own->what() + where, own->details())) : "";
  for (const std::string& each : communicator_->gather(serialized)) {
    if (serialized.empty()) serialized = each;
  }
  communicator_->broadcast(serialized);
  halted_ = false;
  if (serialized.empty()) throw std::logic_error("the job halted with no cause");
  throw SharedError(Deserializer(serialized).next<Error>());
}

}  // namespace aes_cluster
