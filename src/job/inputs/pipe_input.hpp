#pragma once

#include <mutex>

#include "job/inputs/input.hpp"

namespace aes_cluster {

// Standard input, a named pipe or a device. It is read once, in order, by rank 0, and its length is not
// known.
class PipeInput final : public Input {
 public:
  // Its ciphertext gets `public_mode`. Its plaintext stays private.
  PipeInput(InputSpec spec, Operation operation, mode_t public_mode, const Supervisor& supervisor)
      : spec_(std::move(spec)),
        direction_(direction_of(operation)),
        public_mode_(public_mode),
        supervisor_(supervisor) {}

  void open(ProtectedPaths& paths) override;
  WorkList list(const JobKey& key, Console& console) override;
  void conclude(WorkList& work) override { work.single->plan = plan_; }
  [[nodiscard]] std::string describe() const override { return ""; }
  bool join(const std::string& /*description*/) override { return false; }
  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) override;

 private:
  class Reader;
  // Reads until `buffer` is full or the pipe ends, unless the job halts or stops first.
  [[nodiscard]] std::size_t read_bytes(Bytes buffer) const;
  std::optional<Fragment> read_units(std::uint64_t count, Bytes buffer);

  InputSpec spec_;
  Direction direction_;
  mode_t public_mode_;
  const Supervisor& supervisor_;
  std::optional<File> pipe_;
  std::function<void(ConstBytes)> check_start_;

  std::mutex mutex_;
  Plan plan_;  // its size grows as the pipe is read
  std::uint64_t next_unit_ = 0;
  bool ended_ = false;
};

}  // namespace aes_cluster
