#include "archive/stored_stream.hpp"

#include <fmt/core.h>

#include "core/stop.hpp"
#include "message/last_part_note.hpp"
#include "message/unreadable.hpp"

namespace aes_cluster {

StoredStream::StoredStream(const StoredMessage& stored, const Reading& reading)
    : stored_(stored),
      reading_(reading),
      message_(std::make_shared<CompressedMessage>(CompressedMessage::Settings{
          .name = stored.path(),
          .stored_bytes = stored.size(),
          .goes_past_damage = reading.salvages || reading.verifies || reading.in_place,
          .range = reading.range,
          .in_place = reading.in_place ? make_cache_for_reading_in_place() : nullptr})) {}

std::unique_ptr<ItemReader> StoredStream::read_stored_chunks() const {
  std::unique_ptr<ItemReader> reader = stored_.read(stored_.open_store(posix_maker()));
  if (!reading_.salvages) return reader;
  return read_past_unreadable_chunks(std::move(reader),
                                     [](std::uint64_t /*chunk*/, const Error& /*cause*/) {});
}

Plan StoredStream::open(const Cipher& cipher) try {
  return message_->open(*read_stored_chunks(), cipher);
} catch (const Error& error) {
  if (error.code() != ExitCode::damaged || !stored_.is_in_parts()) throw;
  const Range table = message_->stored_bytes_of_table();
  const char* const otherwise = "if that is lost, decrypt --salvage does without the table";
  if (const auto absence = stored_.absence_of(table)) {
    throw absence->with_hint(fmt::format("the seek table of compressed data needs the parts from {} on; {}",
                                         part_name(stored_.parts_of(table).begin), otherwise));
  }
  if (error.kind() != ErrorKind::truncated) throw;
  throw Error(ErrorKind::truncated, error.path(),
              "lacks its last part, which has the seek table of compressed data",
              fmt::format("recall the part with the highest number, which {} names; {}", last_part_note_name,
                          otherwise));
}

std::string StoredStream::first_frame(const Cipher& cipher) const {
  return message_->first_frame(*read_stored_chunks(), cipher);
}

RangeSet StoredStream::damaged_bytes(const RangeSet& lost_units, const Cipher& cipher) const {
  Plan sealed{.cipher = cipher, .input_start = cobblestone_header_bytes};
  set_input_size(sealed, stored_.size(), stored_.path().native());
  const std::unique_ptr<ItemReader> reader = read_stored_chunks();
  RangeSet damaged;
  const auto search = [&](Range suspect) {
    const std::uint64_t before = damaged.size();
    for (std::uint64_t at = suspect.begin; at < suspect.end; at += sealed_chunk_bytes) {
      if (stop_requested()) throw stopped_error(stored_.path().native());
      const std::uint64_t chunk = at / sealed_chunk_bytes;
      const Range place{at, std::min(at + sealed_chunk_bytes, suspect.end)};
      if (chunk >= sealed.units().end || stored_.absence_of(place) ||
          !compute_on_cpu(*reader, sealed, {chunk, chunk + 1}).damaged.empty())
        damaged.add(place);
    }
    // Frames that are authentic, and yet do not expand, were written so.
    if (damaged.size() == before && damaged.missing_from(suspect).size() == suspect.size())
      damaged.add(suspect);
  };
  for (const Range units : lost_units.ranges())
    search(message_->stored_bytes_of({units.begin * chunk_bytes, units.end * chunk_bytes}));
  if (message_->flaw() && !message_->is_cut()) search(message_->stored_bytes_of_table());
  return damaged;
}

}  // namespace aes_cluster
