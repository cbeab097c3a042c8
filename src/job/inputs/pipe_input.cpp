#include "job/inputs/pipe_input.hpp"

#include <unistd.h>

#include "core/stop.hpp"
#include "job/inputs/single_message.hpp"

namespace aes_cluster {

class PipeInput::Reader final : public ItemReader {
 public:
  explicit Reader(PipeInput& input) : input_(input) {}
  std::optional<Fragment> read(const Plan& /*plan*/, Range units, Bytes buffer) override {
    return input_.read_units(units.size(), buffer);
  }
  [[nodiscard]] bool check_unchanged() const override { return false; }

 private:
  PipeInput& input_;
};

void PipeInput::open(ProtectedPaths& paths) {
  pipe_ = is_standard(spec_.path) ? File::duplicate(STDIN_FILENO, "standard input")
                                  : File::open(spec_.path, O_RDONLY);
  if (spec_.range)
    throw Error(ErrorKind::usage, pipe_->name(), "--range cannot seek in a pipe", "name a file");
  paths.add(*pipe_, "the input");
}

WorkList PipeInput::list(const JobKey& key, Console& console) {
  std::string header(direction_ == Direction::decrypt ? key.format->header_bytes() : 0, '\0');
  header.resize(read_bytes(writable_bytes(header)));
  WorkList work = list_single_message(pipe_->name(), direction_, *key.format, header);
  work.single->is_pipe = true;
  plan_ = work.single->plan;
  if (is_ecb(plan_.cipher.mode) && decrypts(plan_.cipher.mode))
    throw Error(ErrorKind::usage, work.name, "ECB cannot be decrypted from a pipe",
                "save it to a file first");
  if (direction_ == Direction::encrypt) {
    work.single->metadata.mode = public_mode_;
    check_start_ = [&](ConstBytes start) {
      warn_if_encrypted_already(pipe_->name(), text_of(start), *key.format, console);
    };
  }
  return work;
}

std::unique_ptr<ItemReader> PipeInput::read(const WorkList& /*work*/, std::uint64_t /*index*/,
                                            const StoreMaker& /*maker*/) {
  return std::make_unique<Reader>(*this);
}

std::size_t PipeInput::read_bytes(Bytes buffer) const {
  const auto give_up_if_told = [&] {
    if (supervisor_.halted()) throw Halted();
    if (supervisor_.stopping()) throw stopped_error(pipe_->name());
  };
  const std::size_t size = pipe_->read_next(buffer, give_up_if_told);
  // The signal that stops us may have ended the writer too, and then this is not the true end of the data.
  give_up_if_told();
  return size;
}

std::optional<Fragment> PipeInput::read_units(std::uint64_t count, Bytes buffer) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(ended_, true)) return std::nullopt;  // and it stays ended if the read fails
  const Bytes wanted = buffer.first(count * input_unit_bytes(plan_.cipher.mode));
  const std::size_t size = read_bytes(wanted);
  if (next_unit_ == 0 && check_start_) check_start_(wanted.first(size));
  set_input_size(plan_, plan_.input_size() + size, pipe_->name());
  // A message ends in a short chunk, so a full fragment is never its last, and no look-ahead is needed.
  ended_ = size < wanted.size();
  const Range units{next_unit_, ended_ ? plan_.whole().units() : next_unit_ + count};
  next_unit_ = units.end;
  return units.empty() ? std::nullopt : std::optional(plan_.fragment(units));
}

}  // namespace aes_cluster
