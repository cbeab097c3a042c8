#include <unistd.h>

#include "core/stop.hpp"
#include "io/file_version.hpp"
#include "job/inputs/input.hpp"

namespace aes_cluster {
namespace {

// Standard input, a named pipe or a device. It is read once, in order, by rank 0, and its length is not
// known.
class PipeInput final : public Input {
 public:
  // Its ciphertext gets the permissions of any new file. Its plaintext stays private.
  PipeInput(const JobSpec& spec, const Supervisor& supervisor)
      : spec_(spec.input),
        direction_(direction_of(spec.operation)),
        output_mode_(writes_ciphertext(spec.operation) ? spec.output.public_mode : 0600),
        supervisor_(supervisor) {
    if (spec.output.verifies) digest_.emplace();
    if (!(direction_ == Direction::encrypt ? spec.plaintext_checksums : spec.checksums).empty())
      whole_digest_.emplace();
  }

  void open(ProtectedPaths& paths) override {
    pipe_ = is_standard(spec_.path) ? File::duplicate(STDIN_FILENO, "standard input")
                                    : File::open(spec_.path, O_RDONLY);
    if (spec_.range)
      throw Error(ErrorKind::usage, pipe_->name(), "--range cannot seek in a pipe", "name a file");
    paths.add(*pipe_, "the input");
    if (S_ISREG(pipe_->status().st_mode)) redirected_.emplace(*pipe_);
  }

  FirstHeader first_header() override {
    if (!header_) {
      std::string bytes(cobblestone_header_bytes, '\0');
      bytes.resize(read_bytes(writable_bytes(bytes)));
      header_ = bytes;
    }
    return {*header_, pipe_->name()};
  }

  WorkList list(const JobKey& key, Console& console) override {
    const bool has_header = direction_ == Direction::decrypt && key.format->header_bytes() != 0;
    const std::string header = has_header ? first_header().bytes : "";
    WorkList work = list_single_message(pipe_->name(), direction_, *key.format, header);
    work.single->is_pipe = true;
    work.single->metadata.mode = output_mode_;
    if (const Mode mode = work.single->plan.cipher.mode; is_ecb(mode) && decrypts(mode))
      throw Error(ErrorKind::usage, work.name, "ECB cannot be decrypted from a pipe",
                  "save it to a file first");
    if (direction_ == Direction::encrypt) {
      check_start_ = [&](ConstBytes start) {
        warn_if_encrypted_already(pipe_->name(), text_of(start), *key.format, console);
      };
    } else if (header.empty()) {
      check_start_ = [this](ConstBytes start) { refuse_if_foreign(pipe_->name(), text_of(start)); };
    }
    return work;
  }

  void conclude(WorkList& work) override {
    work.single->plan = plan_;
    if (digest_) work.single->digest = digest_->finish();
    if (whole_digest_) checksum_ = whole_digest_->finish();
    if (redirected_ && redirected_->has_changed()) throw changed_error(work.name);
  }

  [[nodiscard]] std::string checksum() const override { return checksum_; }
  [[nodiscard]] std::string describe() const override { return ""; }
  bool join(const std::string& /*description*/) override { return false; }
  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t /*index*/,
                                                 const StoreMaker& /*maker*/) override {
    plan_ = work.single->plan;
    return std::make_unique<Reader>(*this);
  }

 private:
  struct Reader final : ItemReader {
    explicit Reader(PipeInput& pipe) : input(pipe) {}
    std::optional<LoadedFragment> read(const Plan& /*plan*/, Range units, Bytes buffer) override {
      return input.read_units(units.size(), buffer);
    }
    [[nodiscard]] bool check_unchanged() const override { return false; }
    PipeInput& input;
  };

  // Reads until `buffer` is full or the pipe ends, unless the job halts or stops first.
  [[nodiscard]] std::size_t read_bytes(Bytes buffer) {
    const auto give_up_if_told = [&] {
      if (supervisor_.halted()) throw Halted();
      if (supervisor_.stopping()) throw stopped_error(pipe_->name());
    };
    const std::size_t size = pipe_->read_next(buffer, give_up_if_told);
    // The signal that stops us may have ended the writer too, and then this is not the true end of the data.
    give_up_if_told();
    if (redirected_) redirected_->note(buffer.first(size));
    if (whole_digest_) whole_digest_->add(buffer.first(size));
    return size;
  }

  std::optional<LoadedFragment> read_units(std::uint64_t count, Bytes buffer) {
    if (std::exchange(ended_, true)) return std::nullopt;  // and it stays ended if the read fails
    const Bytes wanted = buffer.first(count * input_unit_bytes(plan_.cipher.mode));
    const std::size_t size = read_bytes(wanted);
    if (digest_) digest_->add(wanted.first(size));
    if (next_unit_ == 0 && check_start_) check_start_(wanted.first(size));
    set_input_size(plan_, plan_.input_size() + size, pipe_->name());
    // A message ends in a short chunk, so a full fragment is never its last, and no look-ahead is needed.
    ended_ = size < wanted.size();
    const Range units{next_unit_, ended_ ? plan_.whole().units() : next_unit_ + count};
    next_unit_ = units.end;
    return units.empty() ? std::nullopt : std::optional(LoadedFragment{plan_.fragment(units)});
  }

  InputSpec spec_;
  Direction direction_;
  mode_t output_mode_;
  const Supervisor& supervisor_;
  std::optional<File> pipe_;
  std::optional<RedirectedFile> redirected_;
  std::function<void(ConstBytes)> check_start_;
  std::optional<std::string> header_;
  std::optional<Sha256> digest_;  // of what follows the header
  std::optional<Sha256> whole_digest_;
  std::string checksum_;

  Plan plan_;  // its size grows as the pipe is read
  std::uint64_t next_unit_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Input> make_pipe_input(const JobSpec& spec, const Supervisor& supervisor) {
  return std::make_unique<PipeInput>(spec, supervisor);
}

}  // namespace aes_cluster
