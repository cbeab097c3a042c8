#include "job/slab_service.hpp"

#include <future>
#include <thread>

namespace aes_cluster {
namespace {

enum class Request : std::uint8_t { take, place, give_up, write, leave };

// The KeyService has the tags below these. Each answer has a tag of its own, since many lanes wait at once.
constexpr int request_tag = 2;
constexpr int first_answer_tag = 3;
constexpr unsigned answer_tags = Communicator::last_tag - first_answer_tag;

void answer(Communicator& link, int rank, int tag, Range value) { link.send(rank, tag, object_bytes(value)); }

// Returns false if the rank has left.
bool serve_request(Communicator& link, int rank, SlabOrder& order, const WriteBytes& write) {
  const std::string text = link.receive_text(rank, request_tag);
  Deserializer in(text);
  const auto request = in.next<Request>();
  if (request == Request::take) {
    const Range taken = order.take_full(in.next<std::uint64_t>());
    answer(link, rank, in.next<int>(), taken);
  } else if (request == Request::place) {
    auto slabs = in.next<std::vector<Slab>>();
    order.offer(std::move(slabs),
                [&link, rank, tag = in.next<int>()](std::optional<std::uint64_t> first_chunk) {
                  answer(link, rank, tag, first_chunk ? Range{*first_chunk, *first_chunk + 1} : Range());
                });
  } else if (request == Request::write) {
    const auto offset = in.next<std::uint64_t>();
    write(offset, bytes_of(in.next<std::string>()));
  } else if (request == Request::give_up) {
    order.give_up();
  }
  return request != Request::leave;
}

void serve(Team& team, SlabOrder& order, const WriteBytes& write) {
  Communicator& link = team.communicator();
  std::exception_ptr failure;
  for (int attending = team.size() - 1; attending > 0;) {
    if (team.halted()) order.give_up();
    const std::optional<int> rank = link.sender_of_next(request_tag);
    if (!rank) std::this_thread::sleep_for(std::chrono::microseconds(200));
    try {
      if (rank && !serve_request(link, *rank, order, write)) --attending;
    } catch (...) {
      if (link.lost()) throw;
      if (!failure) failure = std::current_exception();
      team.halt();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void serve_slabs(Team& team, SlabOrder& order, const WriteBytes& write, const std::function<void()>& work) {
  std::future<void> server = std::async(std::launch::async, [&] { serve(team, order, write); });
  try {
    work();
  } catch (const Halted&) {
    team.halt();  // the server may have the cause
  } catch (...) {
    team.halt();
    throw;
  }
  server.get();
}

template <class... T>
void RemoteSequencer::send(const T&... values) {
  const std::string text = serialize(values...);
  const std::lock_guard lock(sending_);
  team_.communicator().send_text(0, request_tag, text);
}

template <class... T>
Range RemoteSequencer::ask(const T&... values) {
  const int tag = first_answer_tag + narrow<int>(questions_++ % answer_tags);
  send(values..., tag);
  Range value;
  team_.communicator().receive(0, tag, object_bytes(value));
  return value;
}

void RemoteSequencer::attend(const std::function<void()>& work) {
  const auto leave = [&] {
    attends_ = false;
    if (!team_.communicator().lost()) send(Request::leave);
  };
  attends_ = true;
  try {
    work();
  } catch (...) {
    leave();
    throw;
  }
  leave();
}

Range RemoteSequencer::take(std::uint64_t most) { return ask(Request::take, most); }

std::optional<std::uint64_t> RemoteSequencer::place(const std::vector<Slab>& slabs) {
  const Range first_chunk = ask(Request::place, slabs);
  return first_chunk.empty() ? std::nullopt : std::optional(first_chunk.begin);
}

// Between rounds, rank 0 hears of a failure through the reports.
void RemoteSequencer::give_up() {
  if (attends_ && !team_.communicator().lost()) send(Request::give_up);
}

void RemoteSequencer::write(std::uint64_t offset, ConstBytes bytes) {
  send(Request::write, offset, std::string(text_of(bytes)));
}

}  // namespace aes_cluster
