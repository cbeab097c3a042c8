// The scatter transport, in which rank 0 does all the reading and writing.

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "core/stop.hpp"
#include "engine/engine.hpp"
#include "mpi/transport.hpp"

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

struct Order {
  Task task;
  int tag = 0;  // the MPI tag of the task's other messages, or 0 to dismiss the server
  bool lockstep = false;
  bool verdicts_only = false;  // no output comes back
};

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
  RemotePending(Team& team, int rank, const Order& order, Bytes output)
      : team_(team), rank_(rank), order_(order), output_(output) {}

  ~RemotePending() override {
    try {
      if (!collected_) RemotePending::collect();
    } catch (const std::exception&) {
      team_.halt();  // only an earlier failure leaves a task uncollected, and that one is reported
    }
  }

  RangeSet collect() override {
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

 private:
  Team& team_;
  int rank_;
  Order order_;
  Bytes output_;
  bool collected_ = false;
};

// A lane locks this to send one task's input, and only two hold it at a time. If all lanes sent at once they
// would all finish at once too, and no output would come back until then.
class SendPermits {
 public:
  void lock() {
    std::unique_lock held(mutex_);
    returned_.wait(held, [&] { return free_ != 0; });
    --free_;
  }
  void unlock() {
    const std::lock_guard held(mutex_);
    ++free_;
    returned_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  unsigned free_ = 2;
};

// Rank 0's engine. It deals tasks to the ranks in turn, itself included, and gathers each output when it is
// collected. Beyond the caller's buffers, MPI may hold one more copy of each task that is under way.
//
// Once a transfer has begun it always runs to its end, through failures too: MPI cannot take back a send,
// and must not be left holding a buffer.
class ScatterEngine final : public Engine {
 public:
  // In lockstep, no two transfers overlap, so each can be timed alone.
  ScatterEngine(Team& team, Engine& local, bool lockstep) : team_(team), local_(local), lockstep_(lockstep) {}

  HostBuffer allocate(std::size_t size) override { return local_.allocate(size); }
  [[nodiscard]] std::string device() const override { return local_.device(); }

  // Takes host memory only. It has finished reading the input when it returns.
  std::unique_ptr<Pending> submit(const Submission& submission) override {
    const Task& task = submission.task;
    const ConstBytes input = submission.input.host_bytes();
    const Bytes output = submission.verdicts_only ? Bytes() : submission.output.host_bytes();
    const unsigned turn = turn_++;
    const int rank = static_cast<int>(turn % narrow<unsigned>(team_.size()));
    if (rank == 0) return std::make_unique<Finished>(local_.submit(submission)->collect());

    Order order{task, static_cast<int>(1 + turn % task_tags), lockstep_, submission.verdicts_only};
    const std::lock_guard permit(permits_);
    const Timed timed(team_.trace(), Phase::scatter, task.fragment, input.size());
    team_.communicator().send(rank, order_tag, object_bytes(order));
    team_.communicator().send_unsealed(rank, order.tag, input);
    if (lockstep_) await_acknowledgement(team_, rank, order.tag);
    return std::make_unique<RemotePending>(team_, rank, order, output);
  }

  // Makes every other rank's ScatterServer return. Call it when all tasks have been collected.
  void dismiss() {
    Order dismissal;
    for (int rank = 1; rank < team_.size(); ++rank)
      team_.communicator().send(rank, order_tag, object_bytes(dismissal));
  }

 private:
  Team& team_;
  Engine& local_;
  bool lockstep_;
  std::atomic<unsigned> turn_{0};
  SendPermits permits_;
};

void answer(Team& team, const Order& order, const std::optional<RangeSet>& damaged, ConstBytes output) {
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

// Runs on every rank but 0. It does the tasks that a ScatterEngine sends, until it is dismissed.
class ScatterServer {
 public:
  ScatterServer(Team& team, Engine& engine) : team_(team), engine_(engine) {}

  // Every lane calls this, with buffers of its own.
  void serve(Bytes input, Bytes output) {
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
      const Submission submission{
          .task = task, .input = {from}, .output = {to}, .verdicts_only = order->verdicts_only};
      std::optional<RangeSet> damaged;
      try {
        if (!failure) damaged = engine_.submit(submission)->collect();
      } catch (...) {
        failure = std::current_exception();
      }
      answer(team_, *order, damaged, order->verdicts_only ? Bytes() : to);
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  std::optional<Order> next_order() {
    const std::lock_guard lock(listening_);
    if (dismissed_) return std::nullopt;
    const Timed timed(team_.trace(), Phase::wait);
    Order order;
    team_.communicator().receive(0, order_tag, object_bytes(order));
    dismissed_ = order.tag == order_tag;
    return dismissed_ ? std::nullopt : std::optional(order);
  }

  Team& team_;
  Engine& engine_;
  std::mutex listening_;
  bool dismissed_ = false;
};

}  // namespace

bool run_scattered(Team& team, Pipeline& pipeline, const Pipeline::Round& round, bool overlap) {
  if (!team.leads()) {
    ScatterServer server(team, pipeline.first_engine());
    pipeline.on_every_lane([&](unsigned /*lane*/, Bytes input, Bytes output) {
      naming(round.subject, [&] { server.serve(input, output); });
    });
    return true;
  }
  // Without overlap, the one lane scatters to every rank and then gathers from every rank.
  ScatterEngine scatter(team, pipeline.first_engine(), !overlap);
  Pipeline::Round scattered = round;
  scattered.detour = &scatter;
  scattered.batch = overlap ? 1 : narrow<unsigned>(team.size());
  bool exhausted = false;
  try {
    exhausted = pipeline.run(scattered);
  } catch (...) {
    if (!team.communicator().lost()) scatter.dismiss();
    throw;
  }
  scatter.dismiss();
  return exhausted;
}

}  // namespace aes_cluster
