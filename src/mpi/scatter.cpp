#include "mpi/scatter.hpp"

#include "core/stop.hpp"

// One task, between rank 0 and another:
//
//   -> Order (order_tag)   -> input   [<- nod]   <- Reply   [-> nod]   <- damaged ranges   <- output
//
// All but the order carry the order's own tag. Neither side waits for an answer before it sends on, since
// that answer would queue behind other tasks' data. The nods are for lockstep alone: the first says that the
// input has arrived, and the second that rank 0 is ready to gather.

namespace aes_cluster {
namespace {

constexpr int order_tag = 0;
constexpr unsigned task_tags = Communicator::last_tag;  // more than are ever in flight

struct Reply {
  std::uint64_t failed = 0;
  std::uint64_t damaged_ranges = 0;
};

Bytes bytes_in(std::vector<Range>& ranges) {
  return {reinterpret_cast<std::uint8_t*>(ranges.data()), ranges.size() * sizeof(Range)};
}

void nod(Team& team, int rank, int tag) {
  team.communicator().send(rank, tag, bytes_of(std::string_view(".")));
}

void await_nod(Team& team, int rank, int tag) {
  char any = 0;
  team.communicator().receive(rank, tag, object_bytes(any));
}

class Gathering final : public Pending {
 public:
  Gathering(Team& team, int rank, const ScatterOrder& order, Bytes output)
      : team_(team), rank_(rank), order_(order), output_(output) {}

  ~Gathering() override {
    try {
      if (!collected_) receive();
    } catch (const std::exception&) {
      team_.halt();  // only a failure leaves a task uncollected, and that is the one to report
    }
  }

  RangeSet collect() override { return receive(); }

 private:
  RangeSet receive() {
    collected_ = true;
    Reply reply;
    {
      const Timed timed(team_.trace(), Phase::wait, order_.task.fragment);
      team_.communicator().receive(rank_, order_.tag, object_bytes(reply));
    }
    if (reply.failed != 0) throw Halted();
    const Timed timed(team_.trace(), Phase::gather, order_.task.fragment, output_.size());
    if (order_.lockstep) nod(team_, rank_, order_.tag);
    std::vector<Range> ranges(reply.damaged_ranges);
    team_.communicator().receive(rank_, order_.tag, bytes_in(ranges));
    team_.communicator().receive(rank_, order_.tag, output_);
    RangeSet damaged;
    for (const Range range : ranges) damaged.add(range);
    return damaged;
  }

  Team& team_;
  int rank_;
  ScatterOrder order_;
  Bytes output_;
  bool collected_ = false;
};

void answer(Team& team, const ScatterOrder& order, const std::optional<RangeSet>& damaged,
            ConstBytes output) {
  std::vector<Range> ranges = damaged ? damaged->ranges() : std::vector<Range>();
  Reply reply{!damaged, ranges.size()};
  {
    const Timed timed(team.trace(), Phase::wait, order.task.fragment);
    team.communicator().send(0, order.tag, object_bytes(reply));
    if (!damaged) return;
    if (order.lockstep) await_nod(team, 0, order.tag);
  }
  const Timed timed(team.trace(), Phase::gather, order.task.fragment, output.size());
  team.communicator().send(0, order.tag, bytes_in(ranges));
  team.communicator().send(0, order.tag, output);
}

}  // namespace

// A place among the inputs on their way. Were all lanes to send at once, all would end at once too, and the
// way back would idle until then.
class ScatterEngine::Sending {
 public:
  explicit Sending(ScatterEngine& engine) : engine_(engine) {
    std::unique_lock lock(engine_.mutex_);
    engine_.sent_.wait(lock, [&] { return engine_.sending_ < most; });
    ++engine_.sending_;
  }
  Sending(const Sending&) = delete;
  Sending& operator=(const Sending&) = delete;
  ~Sending() {
    const std::lock_guard lock(engine_.mutex_);
    --engine_.sending_;
    engine_.sent_.notify_one();
  }

 private:
  static constexpr unsigned most = 2;
  ScatterEngine& engine_;
};

std::unique_ptr<Pending> ScatterEngine::submit(const Submission& submission) {
  const Task& task = submission.task;
  const ConstBytes input = submission.input.host_bytes();
  const Bytes output = submission.output.host_bytes();
  const unsigned turn = turn_++;
  const int rank = static_cast<int>(turn % narrow<unsigned>(team_.size()));
  if (rank == 0) return std::make_unique<Finished>(local_.submit(task, input, output)->collect());

  ScatterOrder order{task, static_cast<int>(1 + turn % task_tags), lockstep_};
  const Sending sending(*this);
  const Timed timed(team_.trace(), Phase::scatter, task.fragment, input.size());
  team_.communicator().send(rank, order_tag, object_bytes(order));
  team_.communicator().send(rank, order.tag, input);
  if (lockstep_) await_nod(team_, rank, order.tag);
  return std::make_unique<Gathering>(team_, rank, order, output);
}

void ScatterEngine::dismiss() {
  turn_ = 0;
  ScatterOrder dismissal;
  for (int rank = 1; rank < team_.size(); ++rank)
    team_.communicator().send(rank, order_tag, object_bytes(dismissal));
}

std::optional<ScatterOrder> ScatterServer::next_order() {
  const std::lock_guard lock(listening_);
  if (dismissed_) return std::nullopt;
  const Timed timed(team_.trace(), Phase::wait);
  ScatterOrder order;
  team_.communicator().receive(0, order_tag, object_bytes(order));
  dismissed_ = order.tag == order_tag;
  return dismissed_ ? std::nullopt : std::optional(order);
}

void ScatterServer::serve(Bytes input, Bytes output) {
  std::exception_ptr failure;
  while (const auto order = next_order()) {
    const Task& task = order->task;
    const Bytes from = input.first(task.input_bytes);
    const Bytes to = output.first(task.output_bytes());
    {
      const Timed timed(team_.trace(), Phase::scatter, task.fragment, from.size());
      team_.communicator().receive(0, order->tag, from);
      if (order->lockstep) nod(team_, 0, order->tag);
    }
    std::optional<RangeSet> damaged;
    try {
      if (!failure) damaged = engine_.submit(task, from, to)->collect();
    } catch (...) {
      failure = std::current_exception();
    }
    answer(team_, *order, damaged, to);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace aes_cluster
