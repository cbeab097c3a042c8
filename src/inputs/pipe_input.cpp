#include <unistd.h>

#include "compression/compressed_pipe.hpp"
#include "inputs/input.hpp"
#include "io/file_version.hpp"

namespace aes_cluster {
namespace {

// Standard input, a named pipe or a device. It is read once, in order, by rank 0, and its length is not
// known.
class PipeInput final : public Input {
 public:
  explicit PipeInput(const InputRequest& request)
      : spec_(request.spec),
        operation_(request.operation),
        is_plaintext_(operation_ == Operation::encrypt),
        output_mode_(request.output_mode),
        supervisor_(request.supervisor) {
    if (request.digests_after_header) digest_.emplace();
    if (request.digests_whole) whole_digest_.emplace();
  }

  void open(ProtectedPaths& paths) override {
    pipe_ = identify(spec_.path).open_pipe();
    if (spec_.range)
      throw Error(ErrorKind::usage, pipe_->name(), "--range cannot seek in a pipe", "name a file");
    paths.add_open(pipe_->descriptor(), "the input");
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
    const std::string header = !is_plaintext_ && key.format->header_bytes() != 0 ? first_header().bytes : "";
    if (!key.format->recognises(header)) refuse_if_foreign(pipe_->name(), header);
    const Message message =
        is_plaintext_ ? key.format->begin() : key.format->join(header, Direction::decrypt, pipe_->name());
    plan_ = message.plan;
    if (message.coding == Coding::compressed && operation_ != Operation::rekey) {
      compressed_.emplace(std::bind_front(&PipeInput::read_bytes, this), plan_.cipher, pipe_->name(),
                          spec_.salvage || operation_ == Operation::verify);
      plan_ = compressed_->plan();
    }

    if (is_ecb(plan_.cipher.mode) && !is_plaintext_)
      throw Error(ErrorKind::usage, pipe_->name(), "ECB cannot be decrypted from a pipe",
                  "save it to a file first");

    if (is_plaintext_) {
      check_start_ = [&](ConstBytes start) {
        warn_if_encrypted_already(pipe_->name(), text_of(start), *key.format, console);
      };
    } else if (header.empty()) {
      check_start_ = [this](ConstBytes start) { refuse_if_foreign(pipe_->name(), text_of(start)); };
    }
    WorkList work(contents_of_message(pipe_->name(), plan_, header));
    work.metadata.mode = output_mode_;
    work.manifest.entries[0].coding = message.coding;
    return work;
  }

  void conclude(WorkList& work) override {
    work.plan.input_bytes = (compressed_ ? compressed_->plan() : plan_).input_bytes;
    work.plan.padding = plan_.padding;
    if (digest_) digests_.after_header = digest_->finish();
    if (whole_digest_) digests_.whole = whole_digest_->finish();
    if (redirected_ && redirected_->has_changed()) throw changed_error(work.name);
  }

  [[nodiscard]] PipeDigests digests() const override { return digests_; }

  [[nodiscard]] std::string describe() const override { return ""; }
  bool join(const std::string& /*description*/) override { return false; }
  [[nodiscard]] Path stored_in(const WorkList& /*work*/, std::uint64_t /*index*/) const override {
    return {};
  }

  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& /*work*/, std::uint64_t /*index*/,
                                                 const StoreMaker& /*maker*/) override {
    return std::make_unique<Reader>(*this);
  }

 private:
  struct Reader final : ItemReader {
    explicit Reader(PipeInput& pipe) : input(pipe) {}
    std::optional<LoadedFragment> read(const Plan& plan, Range units, Bytes buffer) override {
      if (input.compressed_) return input.compressed_->next(units.size());
      input.plan_.cipher = plan.cipher;
      input.plan_.output_start = plan.output_start;
      return input.read_units(units.size(), buffer);
    }
    [[nodiscard]] std::optional<Error> flaw() const override {
      return input.compressed_ ? input.compressed_->flaw() : std::nullopt;
    }
    PipeInput& input;
  };

  // Reads until `buffer` is full or the pipe ends, unless the job halts or stops first.
  [[nodiscard]] std::size_t read_bytes(Bytes buffer) {
    const auto give_up_if_told = [&] { supervisor_.check_goes_on(pipe_->name()); };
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
  Operation operation_;
  bool is_plaintext_;
  mode_t output_mode_;
  const Supervisor& supervisor_;
  std::optional<File> pipe_;
  std::optional<RedirectedFile> redirected_;
  std::function<void(ConstBytes)> check_start_;
  std::optional<std::string> header_;
  std::optional<Sha256> digest_;  // of what follows the header
  std::optional<Sha256> whole_digest_;
  PipeDigests digests_;

  Plan plan_;  // that of the job, whose size grows as the pipe is read
  std::uint64_t next_unit_ = 0;
  bool ended_ = false;
  std::optional<CompressedPipe> compressed_;  // if there is one, it does the reading, and has the plan
};

}  // namespace

std::unique_ptr<Input> make_pipe_input(const InputRequest& request) {
  return std::make_unique<PipeInput>(request);
}

}  // namespace aes_cluster
