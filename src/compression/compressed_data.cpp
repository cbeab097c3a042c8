#include "compression/compressed_data.hpp"

#include <fmt/core.h>

#include "compression/compressed_message.hpp"
#include "core/stop.hpp"
#include "message/last_part_note.hpp"

namespace aes_cluster {
namespace {

class CompressedData final : public MessageData {
 public:
  CompressedData(StoredMessage& stored, const Plan& sealed, const Reading& reading)
      : MessageData(stored, sealed, reading),
        sealed_(sealed),
        message_(std::make_shared<CompressedMessage>(CompressedMessage::Settings{
            .name = stored.path(),
            .stored_bytes = stored.size(),
            .goes_past_damage = reading.salvages || reading.verifies || reading.in_place,
            .range = reading.range,
            .in_place = reading.in_place ? make_cache_for_reading_in_place() : nullptr})) {}

  [[nodiscard]] std::unique_ptr<ItemReader> decode(std::unique_ptr<ItemReader> stored) const override {
    return read_expanded(message_, std::move(stored));
  }

  [[nodiscard]] std::string first_chunk() const override {
    return message_->first_frame(*read_ciphertext(), sealed_.cipher).substr(0, chunk_bytes);
  }

  // An error names any part that is wanted and absent.
  void open() override try {
    plan_ = found_ = message_->open(*read_ciphertext(), sealed_.cipher);
  } catch (const Error& error) {
    if (error.code() != ExitCode::damaged || !stored_.is_in_parts()) throw;
    const Range table = stored_bytes_to_open();
    const char* const otherwise = "if that is lost, decrypt --salvage does without the table";
    if (const auto absence = stored_.absence_of(table)) {
      throw absence->with_hint(fmt::format("the seek table of compressed data needs the parts from {} on; {}",
                                           part_name(stored_.parts_of(table).begin), otherwise));
    }
    if (error.kind() != ErrorKind::truncated) throw;
    throw Error(ErrorKind::truncated, error.path(),
                "lacks its last part, which has the seek table of compressed data",
                fmt::format("recall the part with the highest number, which {} names; {}",
                            last_part_note_name, otherwise));
  }
  [[nodiscard]] Range stored_bytes_to_open() const override { return message_->stored_bytes_of_table(); }

  // Only the seek table tells how long the ciphertext should be.
  void expect_at_least(std::uint64_t /*data_bytes*/) override {}
  void expect(std::uint64_t data_bytes) override {
    if (!found_.truncated() && data_bytes != found_.available())
      throw Error(ErrorKind::damaged, name(), "does not expand to the size that its index gives",
                  "use another copy");
    plan_ = expanding_plan(sealed_.cipher, data_bytes);
  }

  [[nodiscard]] Range stored_bytes_of(Range data) const override { return message_->stored_bytes_of(data); }

  // A frame is lost whole, so this reads its chunks again to find which are to blame. Those that have cost
  // the seek table count too.
  [[nodiscard]] RangeSet damaged_bytes(const RangeSet& chunks) const override {
    const std::unique_ptr<ItemReader> reader = read_ciphertext();
    RangeSet damaged;
    const auto search = [&](Range suspect) {
      const std::uint64_t before = damaged.size();
      for (std::uint64_t at = suspect.begin; at < suspect.end; at += sealed_chunk_bytes) {
        if (stop_requested()) throw stopped_error(name());
        const std::uint64_t chunk = at / sealed_chunk_bytes;
        const Range place{at, std::min(at + sealed_chunk_bytes, suspect.end)};
        if (chunk >= sealed_.units().end || stored_.absence_of(place) ||
            !compute_on_cpu(*reader, sealed_, {chunk, chunk + 1}).damaged.empty())
          damaged.add(place);
      }
      // Frames that are authentic, and yet do not expand, were written so.
      if (damaged.size() == before && damaged.missing_from(suspect).size() == suspect.size())
        damaged.add(suspect);
    };
    for (const Range run : chunks.ranges())
      search(stored_bytes_of({run.begin * chunk_bytes, run.end * chunk_bytes}));
    if (message_->flaw() && !ends_too_soon()) search(stored_bytes_to_open());
    return damaged;
  }

  [[nodiscard]] std::uint64_t cut_off_bytes(Range data) const override {
    return overlap(data, {found_.available(), unbounded}).size();
  }
  [[nodiscard]] bool ends_too_soon() const override { return message_->is_cut(); }

  // An empty last slab is lost with the seek table, and then only a pack's index can tell that no data is.
  [[nodiscard]] std::optional<Error> flaw() const override {
    if (found_.truncated() && found_.available() >= plan_.available()) return seek_table_error(name(), false);
    return message_->flaw();
  }

 private:
  Plan sealed_;
  Plan found_;  // as far as the stream reaches, whatever a pack's index says
  std::shared_ptr<CompressedMessage> message_;
};

}  // namespace

std::unique_ptr<MessageData> make_compressed_data(StoredMessage& stored, const Plan& sealed,
                                                  const Reading& reading) {
  return std::make_unique<CompressedData>(stored, sealed, reading);
}

}  // namespace aes_cluster
