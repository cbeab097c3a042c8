#include <unistd.h>

#include "core/stop.hpp"
#include "io/file_version.hpp"
#include "job/outputs/output.hpp"

namespace aes_cluster {
namespace {

// For verify --against, where the original comes through a pipe. Rank 0 reads it once, in order.
class PipeComparison final : public Output {
 public:
  explicit PipeComparison(const OutputContext& context)
      : work_(context.work), path_(context.spec.input.against) {}

  void claim(ProtectedPaths& paths) override {
    pipe_ =
        is_standard(path_) ? File::duplicate(STDIN_FILENO, "standard input") : File::open(path_, O_RDONLY);
    paths.add(*pipe_, "the original");
    if (S_ISREG(pipe_->status().st_mode)) redirected_.emplace(*pipe_);
  }

  [[nodiscard]] OutputTraits traits() const override { return {.in_order = true}; }
  void begin_work() override { stop_at_once_on_signals(); }
  [[nodiscard]] std::string name_of(std::uint64_t /*index*/) const override { return path_; }

  // An input that is read a second time can only be authenticated again.
  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override {
    return request.only_reads() ? nullptr : std::make_unique<Comparer>(*this);
  }

  void publish(const std::optional<Error>& damage) override {
    Output::publish(damage);
    if (!read(1).empty()) throw difference_error(work_.name, pipe_->name(), position_ - 1);
    if (redirected_ && redirected_->has_changed()) throw changed_error(pipe_->name());
  }

 private:
  struct Comparer final : Writer {
    explicit Comparer(PipeComparison& comparison) : owner(comparison) {}
    void put(std::uint64_t offset, ConstBytes bytes) override { owner.compare(offset, bytes); }
    [[nodiscard]] Phase phase() const override { return Phase::read; }
    PipeComparison& owner;
  };

  // The pipe's next bytes: no more than `most`, and none only at its end.
  ConstBytes read(std::uint64_t most) {
    const Bytes wanted = Bytes(buffer_).first(std::min<std::uint64_t>(most, buffer_.size()));
    const ConstBytes found = wanted.first(pipe_->read_next(wanted, [] {}));
    if (redirected_) redirected_->note(found);
    position_ += found.size();
    return found;
  }

  void compare(std::uint64_t offset, ConstBytes bytes) {
    // Damaged fragments are not compared, and leave gaps.
    while (position_ < offset && !read(offset - position_).empty()) continue;
    while (!bytes.empty()) {
      const std::uint64_t start = position_;
      const ConstBytes found = read(bytes.size());
      if (found.empty() || text_of(found) != text_of(bytes.first(found.size()))) {
        const auto same = std::ranges::mismatch(found, bytes).in1 - found.begin();
        throw difference_error(work_.name, pipe_->name(), start + narrow<std::uint64_t>(same));
      }
      bytes = bytes.subspan(found.size());
    }
  }

  const WorkList& work_;
  Path path_;
  std::optional<File> pipe_;
  std::optional<RedirectedFile> redirected_;
  std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(256 * kib);
  std::uint64_t position_ = 0;
};

}  // namespace

std::unique_ptr<Output> make_pipe_comparison(const OutputContext& context) {
  return std::make_unique<PipeComparison>(context);
}

}  // namespace aes_cluster
