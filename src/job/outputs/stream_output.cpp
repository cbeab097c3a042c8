#include <unistd.h>

#include "core/openssl.hpp"
#include "core/stop.hpp"
#include "io/file_version.hpp"
#include "job/outputs/envelope_output.hpp"
#include "mpi/launch.hpp"

namespace aes_cluster {
namespace {

// A stream cannot be read back. So when its input has to be read again, digests of the two readings are
// compared.
class StreamWriter final : public Writer {
 public:
  using Send = std::function<void(std::uint64_t offset, ConstBytes)>;

  // Either of the two may be null. `on_close` gets the digest of all the bytes.
  StreamWriter(Send send, std::function<void(const std::string&)> on_close)
      : send_(std::move(send)), on_close_(std::move(on_close)) {}

  void put(std::uint64_t offset, ConstBytes bytes) override {
    if (on_close_) digest_.add(bytes);
    if (send_) send_(offset, bytes);
  }
  void close() override {
    if (on_close_) on_close_(digest_.finish());
  }

 private:
  Send send_;
  std::function<void(const std::string&)> on_close_;
  Sha256 digest_;
};

class StreamOutput final : public Output {
 public:
  explicit StreamOutput(const OutputContext& context) : context_(context), envelope_(context, false) {}

  void claim(ProtectedPaths& paths) override {
    const Launch launch = Launch::from_environment();
    const bool by_launcher = launch.by_launcher;
    if (writes_ciphertext(context_.spec.operation) && isatty(STDOUT_FILENO) != 0) {
      throw by_launcher ? Error(ErrorKind::usage, name,
                                "is a terminal of the launcher's, which could lose ciphertext unnoticed",
                                "name a file with --output, or run a single process with no launcher")
                        : Error(ErrorKind::usage, name, "is a terminal, which is no place for ciphertext",
                                "redirect it, or name a file with --output");
    }
    if (launch.mixes_outputs && isatty(STDOUT_FILENO) != 0) {
      throw Error(ErrorKind::usage, name,
                  "goes through a launcher that can move some of it to standard error",
                  "name a file with --output, or run a single process with no launcher");
    }
    paths.check(stream_.emplace(File::duplicate(STDOUT_FILENO, name)));
    envelope_.claim(paths);
    envelope_.check_vacant();
    if (by_launcher)
      context_.console.warn(
          "warning: the launcher passes standard output on, and may exit 0 even if it cannot write it");
  }

  [[nodiscard]] OutputTraits traits() const override { return {.in_order = true}; }

  void prepare() override { envelope_.write_for_stream(); }
  [[nodiscard]] Path envelope_path() const override { return envelope_.path(); }

  [[nodiscard]] std::string checksum() const override { return digest_; }

  // A write to a full pipe cannot be called off.
  void begin_work() override { stop_at_once_on_signals(); }

  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override {
    if (!request.only_reads()) {
      const std::function<void(const std::string&)> keep = [this](const std::string& digest) {
        digest_ = digest;
      };
      return std::make_unique<StreamWriter>(
          [this](std::uint64_t offset, ConstBytes bytes) { send(offset, bytes); },
          context_.work.items[0].doubtful || !context_.spec.checksums.empty() ? keep : nullptr);
    }
    if (digest_.empty()) throw open_for_writing_error(context_.work.name);
    return std::make_unique<StreamWriter>(nullptr,
                                          [this, mismatch = request.mismatch](const std::string& digest) {
                                            if (digest != digest_) throw mismatch(0);
                                          });
  }

  void publish(const std::optional<Error>& damage) override {
    stream_->write_next(held_back_);
    if (context_.spec.output.sync && S_ISREG(stream_->status().st_mode)) stream_->sync();
    stream_->close();
    Output::publish(damage);
  }

 private:
  static constexpr const char* name = "standard output";

  // The reader may never see our exit code. So a sealed message gets its last byte only when it is published,
  // and one whose input has changed fails to verify.
  void send(std::uint64_t offset, ConstBytes bytes) {
    const std::size_t held = context_.work.single->plan.sealing_ends_at(offset + bytes.size()) ? 1 : 0;
    held_back_.assign(bytes.last(held).begin(), bytes.end());
    stream_->write_next(bytes.first(bytes.size() - held));
  }

  OutputContext context_;
  EnvelopeOutput envelope_;
  std::vector<std::uint8_t> held_back_;
  std::optional<File> stream_;
  std::string digest_;  // of what was written, if it is wanted or the input was doubtful from the start
};

}  // namespace

std::unique_ptr<Output> make_stream_output(const OutputContext& context) {
  return std::make_unique<StreamOutput>(context);
}

}  // namespace aes_cluster
