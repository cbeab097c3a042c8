#pragma once

// How several ranks compress one message. Rank 0 keeps its SlabOrder, and the lanes of the others ask it for
// slabs and for their places. No rank waits for more than the slabs before its own, so a faster one does
// more.
//
// A slab begins and ends within a page of the file. The others send those ragged ends to rank 0, sealed as
// they are, so that no two hosts write one page.

#include "compression/slab_order.hpp"
#include "job/compressed_output.hpp"
#include "mpi/team.hpp"

namespace aes_cluster {

// On rank 0: does `work`, and answers the others meanwhile. It returns when all of them have left, also after
// a failure, since they would wait for ever.
void serve_slabs(Team& team, SlabOrder& order, const WriteBytes& write, const std::function<void()>& work);

// On the other ranks. Thread-safe.
class RemoteSequencer final : public Sequencer {
 public:
  explicit RemoteSequencer(Team& team) : team_(team) {}

  // Does `work`, within which the rest may be called, while rank 0 serves.
  void attend(const std::function<void()>& work);

  Range take(std::uint64_t most) override;
  std::optional<std::uint64_t> place(const std::vector<Slab>& slabs) override;
  void give_up() override;
  void write(std::uint64_t offset, ConstBytes bytes);

 private:
  template <class... T>
  void send(const T&... values);
  template <class... T>
  Range ask(const T&... values);

  Team& team_;
  std::mutex sending_;
  std::atomic<bool> attends_ = false;
  std::atomic<unsigned> questions_ = 0;
};

}  // namespace aes_cluster
