#include <unistd.h>

#include "core/openssl.hpp"
#include "io/file_version.hpp"
#include "outputs/output.hpp"

namespace aes_cluster {
namespace {

// Hands on each run of bytes, and then the end.
class Relay final : public Writer {
 public:
  Relay(std::function<void(std::uint64_t, ConstBytes)> put, std::function<void()> close)
      : put_(std::move(put)), close_(std::move(close)) {}

  void put(std::uint64_t offset, ConstBytes bytes) override { put_(offset, bytes); }
  void close() override { close_(); }

 private:
  std::function<void(std::uint64_t, ConstBytes)> put_;
  std::function<void()> close_;
};

class StreamOutput final : public Destination, public Publisher {
 public:
  StreamOutput(const OutputPlace& place, const WorkList& work, const OutputKey& key, const Plan& layout,
               Console& console)
      : work_(work), layout_(layout), durable_(place.spec.sync), envelope_(place, console) {
    envelope_.write_for_stream(key.envelope);
  }

  // A stream cannot be read back. So when its input has to be read again, digests of the two readings are
  // compared.
  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override {
    if (!request.only_reads())
      return std::make_unique<Relay>(std::bind_front(&StreamOutput::send, this), [] {});
    if (!work_.has_writer) throw open_for_writing_error(work_.name);
    return std::make_unique<Relay>([this](std::uint64_t /*offset*/, ConstBytes bytes) { reread_.add(bytes); },
                                   [this, mismatch = request.mismatch] {
                                     if (reread_.finish() != sent_.finish()) throw mismatch(0);
                                   });
  }

  std::vector<TreeChange> publish(const Outcome& outcome) override {
    stream_.write_next(held_back_);
    if (durable_ && S_ISREG(stream_.status().st_mode)) stream_.sync();
    stream_.close();
    return Publisher::publish(outcome);
  }

 private:
  // The reader may never see our exit code. So a sealed message gets its last byte only when it is published,
  // and one whose input has changed fails to verify.
  void send(std::uint64_t offset, ConstBytes bytes) {
    if (work_.has_writer) sent_.add(bytes);
    const std::size_t held = layout_.sealing_ends_at(offset + bytes.size()) ? 1 : 0;
    held_back_.assign(bytes.last(held).begin(), bytes.end());
    stream_.write_next(bytes.first(bytes.size() - held));
  }

  const WorkList& work_;
  Plan layout_;
  bool durable_;
  EnvelopeWriter envelope_;
  std::vector<std::uint8_t> held_back_;
  File stream_ = File::duplicate(STDOUT_FILENO, "standard output");
  Sha256 sent_;
  Sha256 reread_;
};

}  // namespace

Output make_stream_output(const OutputPlace& place, const WorkList& work, const OutputKey& key,
                          const Plan& layout, Console& console) {
  const auto stream = std::make_shared<StreamOutput>(place, work, key, layout, console);
  return {stream, stream};
}

}  // namespace aes_cluster
