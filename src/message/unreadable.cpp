#include "message/unreadable.hpp"

#include "core/error.hpp"

namespace aes_cluster {
namespace {

// It lends nothing, since a lent page that fails later cannot be read again in smaller pieces.
class PersistentReader final : public ItemReader {
 public:
  PersistentReader(std::unique_ptr<ItemReader> reader, UnreadableNote note)
      : reader_(std::move(reader)), note_(std::move(note)) {}

  std::optional<LoadedFragment> read(const Plan& plan, Range units, Bytes buffer) override {
    try {
      return reader_->read(plan, units, buffer);
    } catch (const Error& error) {
      if (!is_unreadable(error)) throw;
    }
    const Fragment all = plan.fragment(units);
    for (std::uint64_t chunk = units.begin; chunk < units.end; ++chunk) {
      const Range place = plan.fragment({chunk, chunk + 1}).input;
      read_chunk(plan, chunk, buffer.subspan(place.begin - all.input.begin, place.size()));
    }
    return LoadedFragment{all};
  }

  [[nodiscard]] bool check_unchanged() const override { return reader_->check_unchanged(); }

 private:
  // `bytes` has no room to spare, so the reader puts the chunk at its very start.
  void read_chunk(const Plan& plan, std::uint64_t chunk, Bytes bytes) try {
    read_stored(*reader_, plan, {chunk, chunk + 1}, bytes);
  } catch (const Error& error) {
    if (!is_unreadable(error)) throw;
    std::ranges::fill(bytes, 0);
    if (note_) note_(chunk, error);
  }

  std::unique_ptr<ItemReader> reader_;
  UnreadableNote note_;
};

}  // namespace

// Direct I/O passes on the block layer's own codes for a bad medium and for a wrong checksum. ext4 and XFS
// give the last two where their records of a file's blocks are damaged.
bool is_unreadable(const Error& error) {
  const int cause = error.system_cause();
  return cause == EIO || cause == ENODATA || cause == EILSEQ || cause == EBADMSG || cause == EUCLEAN;
}

std::unique_ptr<ItemReader> read_past_unreadable_chunks(std::unique_ptr<ItemReader> reader,
                                                        UnreadableNote note) {
  return std::make_unique<PersistentReader>(std::move(reader), std::move(note));
}

}  // namespace aes_cluster
