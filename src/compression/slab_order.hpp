#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>

#include "compression/frame_index.hpp"

namespace aes_cluster {

// How the lanes that compress one message, on any ranks, agree on who does which slabs and where those go. A
// slab's first chunk is the sum of the chunks before it, and sets both its counter and its place in the file.
class Sequencer {
 public:
  virtual ~Sequencer() = default;

  // The numbers of the next slabs: some full ones, or else the last alone. None if none is left.
  virtual Range take(std::uint64_t most) = 0;
  // Waits until all earlier slabs have been compressed, and returns the first chunk of these. Nothing if the
  // message has been given up.
  virtual std::optional<std::uint64_t> place(const std::vector<Slab>& slabs) = 0;
  virtual void give_up() = 0;
};

// The one sequencer of a message that keeps the count. It gives out each chunk once. Thread-safe.
class SlabOrder final : public Sequencer {
 public:
  // `full_slabs` is out of reach for a pipe, whose lanes take no more once one of them has met its end. A
  // lane that waits gives the message up when `is_halted` holds.
  SlabOrder(std::uint64_t full_slabs, std::function<bool()> is_halted)
      : full_slabs_(full_slabs), is_halted_(std::move(is_halted)) {}

  Range take(std::uint64_t most) override;
  std::optional<std::uint64_t> place(const std::vector<Slab>& slabs) override;
  void give_up() override;

  // For a lane that does not have the index, and so cannot write the seek table after the last slab.
  Range take_full(std::uint64_t most);
  // The same as `place`, but it does not wait. `answer` is called once, on any thread.
  using Answer = std::function<void(std::optional<std::uint64_t> first_chunk)>;
  void offer(std::vector<Slab> slabs, Answer answer);

  // Whether the last slab has its place, or never will.
  [[nodiscard]] bool is_over() const;
  // For the lane that has placed the last slab.
  [[nodiscard]] const FrameIndex& index() const { return index_; }

 private:
  struct Offer {
    std::vector<Slab> slabs;
    Answer answer;
  };

  Range take_up_to(std::uint64_t most, std::uint64_t end);

  std::uint64_t full_slabs_;
  std::function<bool()> is_halted_;
  mutable std::mutex mutex_;
  std::uint64_t next_ = 0;
  bool is_given_up_ = false;
  std::map<std::uint64_t, Offer> offers_;  // that wait for earlier ones, by their first slabs
  FrameIndex index_;
};

}  // namespace aes_cluster
