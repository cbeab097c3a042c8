#include "archive/packed_tar.hpp"

#include "core/stop.hpp"
#include "message/unreadable.hpp"

namespace aes_cluster {
namespace {

class PlainTar final : public PackedTar {
 public:
  PlainTar(StoredMessage& stored, Plan sealed, const Reading& reading)
      : stored_(stored), plan_(std::move(sealed)), reading_(reading) {}

  [[nodiscard]] std::string first_chunk() const override {
    return std::string(chunk_reader(false).from(0).value_or(""));
  }
  [[nodiscard]] const Plan& plan() const override { return plan_; }

  void expect_at_least(std::uint64_t tar_bytes) override {
    expect_stored(std::max(stored_.size(), sealed_around({0, tar_bytes}).end));
  }
  void expect(std::uint64_t tar_bytes) override {
    expect_stored(cobblestone_header_bytes + sealed_size(tar_bytes));
  }

  [[nodiscard]] ChunkReader chunk_reader(bool /*for_a_strangers_list*/) const override {
    const std::shared_ptr<Store> store = stored_.open_store(posix_maker());
    const auto read = [this, store](std::uint64_t offset, Bytes bytes) {
      if (stop_requested()) throw stopped_error(stored_.path().native());
      try {
        store->read(offset, bytes);
      } catch (const Error& error) {
        if (!reading_.salvages || !is_unreadable(error)) throw;
        std::ranges::fill(bytes, 0);  // so the chunk counts as damaged
      }
    };
    return {read, plan_};
  }

  // The last chunk is short, so it may end before the others would.
  [[nodiscard]] Range stored_bytes_of(Range tar) const override {
    return overlap(sealed_around(tar), {0, stored_.size()});
  }

  [[nodiscard]] RangeSet damaged_bytes(const RangeSet& chunks) const override {
    RangeSet bytes;
    for (const Range run : chunks.ranges())
      bytes.add(stored_bytes_of({run.begin * chunk_bytes, run.end * chunk_bytes}));
    return bytes;
  }

 private:
  void expect_stored(std::uint64_t bytes) {
    set_input_size(plan_, bytes, stored_.path().native());
    stored_.expect_size(bytes);
  }

  StoredMessage& stored_;
  Plan plan_;
  const Reading& reading_;
};

class CompressedTar final : public PackedTar {
 public:
  CompressedTar(const StoredMessage& stored, Plan sealed, StoredStream& stream)
      : stored_(stored), stream_(stream), plan_(std::move(sealed)) {}

  [[nodiscard]] std::string first_chunk() const override {
    return stream_.first_frame(plan_.cipher).substr(0, chunk_bytes);
  }

  void open() override { plan_ = found_ = stream_.open(plan_.cipher); }
  [[nodiscard]] Range stored_bytes_to_open() const override {
    return stream_.message().stored_bytes_of_table();
  }
  [[nodiscard]] const Plan& plan() const override { return plan_; }

  void expect(std::uint64_t tar_bytes) override {
    if (!found_.truncated() && tar_bytes != found_.available())
      throw Error(ErrorKind::damaged, name(), "does not expand to the size that its index gives",
                  "use another copy");
    plan_ = expanding_plan(plan_.cipher, tar_bytes);
  }

  [[nodiscard]] ChunkReader chunk_reader(bool for_a_strangers_list) const override {
    // It may have shrunk five hundredfold.
    const std::uint64_t most_bytes =
        for_a_strangers_list ? 16 * mib + 32 * stored_.present_bytes() : unbounded;
    return {plan_, [this, chunks_left = most_bytes / chunk_bytes, reader = std::shared_ptr(stream_.read())](
                       std::uint64_t chunk, Bytes data) mutable {
              if (stop_requested()) throw stopped_error(name());
              if (!run_on_cpu(read_stored(*reader, plan_, {chunk, chunk + 1}, {}), {}, data).empty())
                return false;
              if (chunks_left-- == 0) throw oversized_list_error();
              return true;
            }};
  }

  [[nodiscard]] Range stored_bytes_of(Range tar) const override {
    return stream_.message().stored_bytes_of(tar);
  }
  [[nodiscard]] RangeSet damaged_bytes(const RangeSet& chunks) const override {
    return stream_.damaged_bytes(chunks, plan_.cipher);
  }
  [[nodiscard]] std::uint64_t cut_off_bytes(Range tar) const override {
    return overlap(tar, {found_.available(), unbounded}).size();
  }

  [[nodiscard]] bool ends_too_soon() const override { return stream_.message().is_cut(); }

  // An empty last slab is lost with the seek table, and then only the index can tell that no data is.
  [[nodiscard]] std::optional<Error> flaw() const override {
    if (found_.truncated() && found_.available() >= plan_.available()) return seek_table_error(name(), false);
    return stream_.message().flaw();
  }

 private:
  [[nodiscard]] const std::string& name() const { return stored_.path().native(); }
  [[nodiscard]] Error oversized_list_error() const {
    return {
        ErrorKind::damaged, name(),
        "its list of files expands too far for a pack of this size, and an envelope does not say who sent it",
        "if you trust the sender, pipe decrypt --output - into tar"};
  }

  const StoredMessage& stored_;
  StoredStream& stream_;
  Plan found_;  // as far as the stream reaches
  Plan plan_;   // as far as the index says
};

}  // namespace

std::unique_ptr<PackedTar> make_plain_tar(StoredMessage& stored, const Plan& sealed, const Reading& reading) {
  return std::make_unique<PlainTar>(stored, sealed, reading);
}

std::unique_ptr<PackedTar> make_compressed_tar(const StoredMessage& stored, const Plan& sealed,
                                               StoredStream& stream) {
  return std::make_unique<CompressedTar>(stored, sealed, stream);
}

}  // namespace aes_cluster
