#include <unistd.h>

#include "io/file_version.hpp"
#include "outputs/output.hpp"

namespace aes_cluster {
namespace {

// For verify --against, where the original comes through a pipe. Rank 0 reads it once, in order.
class PipeComparison final : public Destination, public Publisher {
 public:
  PipeComparison(const WorkList& work, const Location& original) : work_(work), pipe_(original.open_pipe()) {
    if (S_ISREG(pipe_.status().st_mode)) redirected_.emplace(pipe_);
  }

  [[nodiscard]] std::string name_of(std::uint64_t /*index*/) const override { return pipe_.name(); }

  // An input that is read a second time can only be authenticated again.
  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override {
    return request.only_reads() ? nullptr : std::make_unique<Comparer>(*this);
  }

  std::vector<TreeChange> publish(const Outcome& outcome) override {
    Publisher::publish(outcome);
    if (!read(1).empty()) throw difference_error(work_.name, pipe_.name(), position_ - 1);
    if (redirected_ && redirected_->has_changed()) throw changed_error(pipe_.name());
    return {};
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
    const ConstBytes found = wanted.first(pipe_.read_next(wanted, [] {}));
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
        throw difference_error(work_.name, pipe_.name(), start + narrow<std::uint64_t>(same));
      }
      bytes = bytes.subspan(found.size());
    }
  }

  const WorkList& work_;
  File pipe_;
  std::optional<RedirectedFile> redirected_;
  std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(256 * kib);
  std::uint64_t position_ = 0;
};

}  // namespace

Output make_pipe_comparison(const WorkList& work, const Location& original) {
  const auto comparison = std::make_shared<PipeComparison>(work, original);
  return {comparison, comparison};
}

}  // namespace aes_cluster
