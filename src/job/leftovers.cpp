#include "job/leftovers.hpp"

#include <fmt/core.h>

#include "compression/compressed_message.hpp"
#include "core/units.hpp"
#include "message/unreadable.hpp"

namespace aes_cluster {
namespace {

// Each stream tries the chunks that those before it could not open.
RangeSet open_with_any(const std::vector<Stream>& streams, Range chunks, Bytes bytes) {
  RangeSet left(chunks);
  for (const Stream& stream : streams) {
    for (const Range run : std::exchange(left, {}).ranges())
      left.add(stream.open(
          run, bytes.subspan((run.begin - chunks.begin) * chunk_bytes, run.size() * chunk_bytes), nullptr));
  }
  return left;
}

}  // namespace

std::string headers_to_record(const WorkList& work, std::uint64_t index) {
  std::string headers = work.entry(index).data;
  const auto leftover = work.leftovers.find(index);
  const auto written = work.manifest.partial.find(index);
  if (leftover == work.leftovers.end() || (written != work.manifest.partial.end() &&
                                           written->second.size() >= leftover->second.slabs * slab_units))
    return headers;
  // The oldest job has come furthest, so it is the one after it that makes room.
  headers += leftover->second.headers;
  if (headers.size() > most_earlier_salts * cobblestone_header_bytes)
    headers.erase(headers.size() - 2 * cobblestone_header_bytes, cobblestone_header_bytes);
  return headers;
}

std::uint64_t bytes_in_leftovers(const WorkList& work) {
  std::uint64_t bytes = 0;
  for (const auto& [index, leftover] : work.leftovers) bytes += leftover.slabs * slab_bytes;
  return bytes;
}

std::uint64_t bytes_not_taken_over(const RunningJob& job, std::uint64_t leftover_bytes) {
  if (job.team.count(job.team.leads() && leftover_bytes != 0) == 0) return 0;
  std::array<std::uint64_t, 1> taken_over{job.compression_lanes.report().taken_over_bytes};
  job.team.communicator().sum(taken_over);
  if (!job.team.leads() || taken_over[0] >= leftover_bytes) return 0;
  const std::uint64_t redone = leftover_bytes - taken_over[0];
  job.console.warn(fmt::format(
      "warning: {}: {} of the stopped job's work did not match the input, and were compressed again; "
      "a kill can cause that, and so can the storage or a change to the input",
      job.spec.output.path.native(), show_size(redone)));
  return redone;
}

EarlierFrames find_earlier_frames(const Pass& pass, std::uint64_t index) {
  const Leftover& leftover = pass.work.leftovers.at(index);
  EarlierFrames frames;
  for (std::size_t at = 0; at < leftover.headers.size() && frames.salts < most_earlier_salts;
       at += cobblestone_header_bytes) {
    const std::string header = leftover.headers.substr(at, cobblestone_header_bytes);
    frames.ciphers.at(frames.salts++) =
        pass.keys.output.format->cipher_to_open(header, pass.destination().name_of(index));
  }
  frames.index = walk_slabs(EarlierStream(pass, index, frames).stream(), leftover.slabs,
                            [&] { pass.team.check_goes_on(pass.work.name); });
  return frames;
}

EarlierStream::EarlierStream(const Pass& pass, std::uint64_t index, EarlierFrames frames)
    : stored_(read_past_unreadable_chunks(pass.destination().read_unfinished(index, posix_maker()))),
      index_(std::move(frames.index)) {
  // Only full slabs are taken over, so every chunk is whole.
  const std::uint64_t most_bytes = pass.work.leftovers.at(index).slabs * most_chunks_in_a_slab * chunk_bytes;
  std::vector<Stream> streams;
  for (const Cipher& cipher : std::span(frames.ciphers).first(frames.salts)) {
    Plan sealed = cobblestone_layout(Direction::decrypt, most_bytes);
    sealed.cipher = cipher;
    streams.push_back(stream_of(*stored_, sealed));
  }
  stream_ = {most_bytes, true, [all = std::move(streams)](Range chunks, Bytes bytes, Trace* /*trace*/) {
               return open_with_any(all, chunks, bytes);
             }};
}

std::optional<EarlierSlab> EarlierStream::slab(std::uint64_t number) const {
  return number < index_.slabs() ? std::optional(EarlierSlab{stream_, index_.slab(number)}) : std::nullopt;
}

}  // namespace aes_cluster
