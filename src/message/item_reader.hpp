#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "io/posix_store.hpp"
#include "pipeline/ends.hpp"

namespace aes_cluster {

// The input of one item, open on one rank.
class ItemReader {
 public:
  virtual ~ItemReader() = default;
  // Reads these units of the plan into `buffer`, as Source::next does, from any thread. A pipe, which one
  // thread reads at a time, gives that many of its next units instead, and nothing once it has ended.
  virtual std::optional<LoadedFragment> read(const Plan& plan, Range units, Bytes buffer) = 0;
  // As Store::lend does.
  [[nodiscard]] virtual std::unique_ptr<Loan> lend(Range /*range*/, const Pinner& /*pinner*/) {
    return nullptr;
  }
  // Throws if the input has changed since it was listed. Returns true if it may have changed all the same,
  // because a process has it open for writing. Some readers leave it to the tags to show any change.
  [[nodiscard]] virtual bool check_unchanged() const { return false; }

  // Damage that the reader has gone past, and that has cost none of the data.
  [[nodiscard]] virtual std::optional<Error> flaw() const { return std::nullopt; }
};

// Reads an item from a store, which gives zeros past `size`. Any `check` does the work of check_unchanged.
class StoreReader final : public ItemReader {
 public:
  StoreReader(std::shared_ptr<Store> store, std::uint64_t size, std::function<bool()> check = {})
      : store_(std::move(store)), size_(size), check_(std::move(check)) {}

  std::optional<LoadedFragment> read(const Plan& plan, Range units, Bytes buffer) override {
    const Fragment fragment = plan.fragment(units);
    std::size_t start = store_->direct_buffer_offset(fragment.input.begin).value_or(0);
    if (start + fragment.task.input_bytes > buffer.size()) start = 0;  // there is no room to spare
    read_or_zeros(*store_, size_, fragment.input.begin, buffer.subspan(start, fragment.input.size()));
    return LoadedFragment{fragment, start};
  }
  [[nodiscard]] std::unique_ptr<Loan> lend(Range range, const Pinner& pinner) override {
    return range.end <= size_ ? store_->lend(range, pinner) : nullptr;
  }
  [[nodiscard]] bool check_unchanged() const override { return check_ && check_(); }

 private:
  std::shared_ptr<Store> store_;
  std::uint64_t size_;
  std::function<bool()> check_;
};

// Reads a file as it is now, with zeros after its end.
std::unique_ptr<ItemReader> read_with_zeros(File file, const StoreMaker& maker);

// A few units that have been through OpenSSL, apart from any pipeline.
struct ComputedFragment {
  Fragment fragment;
  std::vector<std::uint8_t> bytes;  // they belong at fragment.output
  RangeSet damaged;
};

// As ItemReader::read, for any input but a pipe.
LoadedFragment read_stored(ItemReader& reader, const Plan& plan, Range units, Bytes buffer);
// Gives a fragment that has been read into `buffer` its output, on the calling thread. Returns the damaged
// chunks.
RangeSet compute_loaded(const LoadedFragment& loaded, Bytes buffer, Bytes output);

// Reads and computes them on the calling thread.
ComputedFragment compute_on_cpu(ItemReader& reader, const Plan& plan, Range units);

}  // namespace aes_cluster
