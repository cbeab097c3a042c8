#include "mpi/scatter.hpp"

#include "core/stop.hpp"

// These messages pass between rank 0, on the left, and the rank that does one task:
//
//   -> Order (order_tag)   -> input   [<- ack]   <- Reply   [-> ack]   <- damaged ranges   <- output
//
// Every message after the order has the MPI tag that the order names. Neither side waits for an answer before
// it sends its next message, because that answer would queue behind other tasks' data. The two
// acknowledgements are sent only in lockstep: the first says that the input has arrived, and the second that
// rank 0 is ready to gather.
//
// The order holds the message's key, and is sealed. The input and the output are not: sealing them would cost
// rank 0 as much as doing the task itself.

namespace aes_cluster {
namespace {

constexpr int order_tag = 0;
constexpr unsigned task_tags = Communicator::last_tag;  // more than the tasks that are ever in flight

struct Reply {
  std::uint64_t failed = 0;
  std::uint64_t damaged_ranges = 0;
};

Bytes bytes_in(std::vector<Range>& ranges) {
  return {reinterpret_cast<std::uint8_t*>(ranges.data()), ranges.size() * sizeof(Range)};
}

void acknowledge(Team& team, int rank, int tag) {
  team.communicator().send_unsealed(rank, tag, bytes_of(std::string_view(".")));
}

void await_acknowledgement(Team& team, int rank, int tag) {
  char any = 0;
  team.communicator().receive_unsealed(rank, tag, object_bytes(any));
}

class RemotePending final : public Pending {
 public:
  RemotePending(Team& team, int rank, const ScatterOrder& order, Bytes output)
      : team_(team), rank_(rank), order_(order), output_(output) {}

  ~RemotePending() override {
    try {
      if (!collected_) receive();
    } catch (const std::exception&) {
      team_.halt();  // only an earlier failure leaves a task uncollected, and that one is reported
    }
  }

  RangeSet collect() override { return receive(); }

 private:
  RangeSet receive() {
    collected_ = true;
    Reply reply;
    {
      const Timed timed(team_.trace(), Phase::wait, order_.task.fragment);
      team_.communicator().receive_unsealed(rank_, order_.tag, object_bytes(reply));
    }
    if (reply.failed != 0) throw Halted();
    const Timed timed(team_.trace(), Phase::gather, order_.task.fragment, output_.size());
    if (order_.lockstep) acknowledge(team_, rank_, order_.tag);
    std::vector<Range> ranges(reply.damaged_ranges);
    team_.communicator().receive_unsealed(rank_, order_.tag, bytes_in(ranges));
    team_.communicator().receive_unsealed(rank_, order_.tag, output_);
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
    team.communicator().send_unsealed(0, order.tag, object_bytes(reply));
    if (!damaged) return;
    if (order.lockstep) await_acknowledgement(team, 0, order.tag);
  }
  const Timed timed(team.trace(), Phase::gather, order.task.fragment, output.size());
  team.communicator().send_unsealed(0, order.tag, bytes_in(ranges));
  team.communicator().send_unsealed(0, order.tag, output);
}

}  // namespace

// Permission to send one task's input. Only two lanes hold it at a time. If all lanes sent at once they would
// all finish at once too, and no output would come back until then.
class ScatterEngine::SendPermit {
 public:
  explicit SendPermit(ScatterEngine& engine) : engine_(engine) {
    std::unique_lock lock(engine_.mutex_);
    engine_.sent_.wait(lock, [&] { return engine_.sending_ < most; });
    ++engine_.sending_;
  }
  SendPermit(const SendPermit&) = delete;
  SendPermit& operator=(const SendPermit&) = delete;
  ~SendPermit() {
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
  const Bytes output = submission.verdicts_only ? Bytes() : submission.output.host_bytes();
  const unsigned turn = turn_++;
  const int rank = static_cast<int>(turn % narrow<unsigned>(team_.size()));
  if (rank == 0) return std::make_unique<Finished>(local_.submit(submission)->collect());

  ScatterOrder order{task, static_cast<int>(1 + turn % task_tags), lockstep_, submission.verdicts_only};
  const SendPermit permit(*this);
  const Timed timed(team_.trace(), Phase::scatter, task.fragment, input.size());
  team_.communicator().send(rank, order_tag, object_bytes(order));
  team_.communicator().send_unsealed(rank, order.tag, input);
  if (lockstep_) await_acknowledgement(team_, rank, order.tag);
  return std::make_unique<RemotePending>(team_, rank, order, output);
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
      team_.communicator().receive_unsealed(0, order->tag, from);
      if (order->lockstep) acknowledge(team_, 0, order->tag);
    }
    std::optional<RangeSet> damaged;
    try {
      if (!failure)
        damaged =
            engine_
                .submit(
                    {.task = task, .input = {from}, .output = {to}, .verdicts_only = order->verdicts_only})
                ->collect();
    } catch (...) {
      failure = std::current_exception();
    }
    answer(team_, *order, damaged, order->verdicts_only ? Bytes() : to);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace aes_cluster
