#include <unistd.h>

#include "core/openssl.hpp"
#include "io/file_version.hpp"
#include "outputs/output.hpp"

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

class StreamOutput final : public Destination, public Publisher {
 public:
  StreamOutput(const OutputPlace& place, const WorkList& work, const OutputKey& key, const Plan& layout,
               Console& console)
      : work_(work), layout_(layout), durable_(place.spec.sync), envelope_(place, console) {
    envelope_.write_for_stream(key.envelope);
  }

  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override {
    if (!request.only_reads()) {
      const std::function<void(const std::string&)> keep = [this](const std::string& digest) {
        digest_ = digest;
      };
      return std::make_unique<StreamWriter>(
          [this](std::uint64_t offset, ConstBytes bytes) { send(offset, bytes); },
          work_.has_writer ? keep : nullptr);
    }
    if (digest_.empty()) throw open_for_writing_error(work_.name);
    return std::make_unique<StreamWriter>(nullptr,
                                          [this, mismatch = request.mismatch](const std::string& digest) {
                                            if (digest != digest_) throw mismatch(0);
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
  std::string digest_;  // of what was written, if the input had a writer from the start
};

}  // namespace

Output make_stream_output(const OutputPlace& place, const WorkList& work, const OutputKey& key,
                          const Plan& layout, Console& console) {
  const auto stream = std::make_shared<StreamOutput>(place, work, key, layout, console);
  return {stream, stream};
}

}  // namespace aes_cluster
