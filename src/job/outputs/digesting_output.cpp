#include "core/openssl.hpp"
#include "job/outputs/output.hpp"

namespace aes_cluster {
namespace {

class DigestingOutput final : public Output {
 public:
  explicit DigestingOutput(std::unique_ptr<Output> output) : output_(std::move(output)) {}

  void claim(ProtectedPaths& paths) override { output_->claim(paths); }
  [[nodiscard]] OutputTraits traits() const override { return {.in_order = true}; }
  void begin_work() override { output_->begin_work(); }
  [[nodiscard]] std::string name_of(std::uint64_t index) const override { return output_->name_of(index); }
  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override {
    std::unique_ptr<Writer> writer = output_->open(request);
    if (request.only_reads()) return writer;
    return make_digesting_writer(digest_, std::move(writer));
  }
  void publish(const std::optional<Error>& damage) override {
    output_->publish(damage);
    checksum_ = digest_.finish();
  }
  [[nodiscard]] std::string checksum() const override { return checksum_; }

 private:
  std::unique_ptr<Output> output_;
  Sha256 digest_;
  std::string checksum_;
};

}  // namespace

std::unique_ptr<Output> make_digesting_output(std::unique_ptr<Output> output) {
  return std::make_unique<DigestingOutput>(std::move(output));
}

}  // namespace aes_cluster
