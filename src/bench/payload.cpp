#include "bench/payload.hpp"

#include <fmt/core.h>

#include <mutex>
#include <vector>

#include "bench/parallel.hpp"
#include "core/error.hpp"
#include "core/openssl.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster::bench {
namespace {

constexpr std::uint64_t share_bytes = mib;
// The check works in pieces of an odd size, whose boundaries differ from those of the measured work. So it
// does not repeat that work's mistakes about where a counter starts.
constexpr std::uint64_t checked_chunks = 13;

std::uint64_t units_in(std::uint64_t payload_bytes, Mode mode) {
  return payload_bytes / plain_unit_bytes(mode);
}

void for_each_part(Bytes bytes, unsigned threads, void (*work)(Bytes)) {
  for_each_piece(bytes.size(), share_bytes, threads,
                 [&](unsigned /*thread*/, Range piece) { work(part_of(bytes, piece)); });
}

[[noreturn]] void reject(std::string_view maker, const std::string& fault) {
  throw Error(ExitCode::failure, fmt::format("bench: {} {}", maker, fault),
              "do not encrypt with it; have the device checked, or report the fault");
}

}  // namespace

std::string CipherCase::name() const {
  const char* const way = has_tags(mode) ? (decrypts(mode) ? "GCM open" : "GCM seal")
                          : is_ecb(mode) ? "ECB"
                                         : "CTR";
  return fmt::format("{}-{}-{}", is_blowfish(mode) ? "Blowfish" : "AES", 8 * key_bytes, way);
}

RangeSet run_on_cores(const Submission& work, unsigned threads) {
  std::mutex mutex;
  RangeSet damaged;
  const std::uint64_t piece_units = units_in(share_bytes, work.task.cipher.mode);
  // A thread with no piece to take would only add the time that it takes to start.
  const auto busy =
      narrow<unsigned>(std::min<std::uint64_t>(threads, divide_up(work.task.units(), piece_units)));
  for_each_piece(work.task.units(), piece_units, busy, [&](unsigned /*thread*/, Range units) {
    const Submission part = work.part(units);
    const RangeSet failed = run_on_cpu(part.task, part.input.bytes, part.output.bytes);
    const std::scoped_lock lock(mutex);
    damaged.add(failed);
  });
  return damaged;
}

Payload::Payload(Engine& engine, std::uint64_t payload_bytes, unsigned threads)
    : payload_bytes_(payload_bytes),
      threads_(threads),
      input_(engine.allocate(sealed_size(payload_bytes))),
      output_(engine.allocate(sealed_size(payload_bytes))) {
  for_each_part(input_.bytes(), threads_, fill_random);
}

const Submission& Payload::load(const CipherCase& cipher_case) {
  Cipher cipher{.mode = cipher_case.mode, .key = Key(cipher_case.key_bytes)};
  fill_random(cipher.key.bytes());
  fill_random(Bytes(cipher.iv).first(cipher.mode == Mode::ctr ? block_bytes : nonce_bytes));
  if (cipher.mode != Mode::open) {
    const std::uint64_t step = is_ecb(cipher.mode) ? cipher_block_bytes(cipher.mode) : 1;
    set_task(cipher, divide_up(payload_bytes_, step) * step);
    return work_;
  }
  // The sealed message becomes the input. It serves later cases as random data too.
  set_task({Mode::seal, cipher.key, cipher.iv}, payload_bytes_);
  run_on_cores(work_, threads_);
  std::swap(input_, output_);
  set_task(cipher, sealed_size(payload_bytes_));
  return work_;
}

void Payload::set_task(const Cipher& cipher, std::uint64_t input_bytes) {
  const Task task{.cipher = cipher, .input_bytes = input_bytes, .last = true};
  work_ = {task, {input_.bytes().first(input_bytes)}, {output_.bytes().first(task.output_bytes())}};
}

void Payload::poison_output() const {
  for_each_part(work_.output.bytes, threads_,
                [](Bytes part) { std::fill(part.begin(), part.end(), std::uint8_t{0xa5}); });
}

void Payload::check(const RangeSet& damaged, std::string_view maker) const {
  if (!damaged.empty()) {
    reject(maker, fmt::format("refused chunk {}, which is sound", damaged.ranges().front().begin));
  }
  const Mode mode = work_.task.cipher.mode;
  std::vector scratch(threads_, std::vector<std::uint8_t>(task_buffer_bytes(Mode::seal, checked_chunks)));
  const auto check_piece = [&](unsigned thread, Range units) {
    const Submission part = work_.part(units);
    const Bytes expected = Bytes(scratch[thread]).first(part.output.bytes.size());
    if (run_on_cpu(part.task, part.input.bytes, expected).empty() &&
        text_of(expected) == text_of(part.output.bytes))
      return;
    const auto wrong = std::ranges::mismatch(part.output.bytes, expected).in1;
    const auto offset = std::to_address(wrong) - work_.output.bytes.data();
    reject(maker, fmt::format("differs from OpenSSL at byte {} of its output", offset));
  };
  for_each_piece(work_.task.units(), units_in(checked_chunks * chunk_bytes, mode), threads_, check_piece);
}

}  // namespace aes_cluster::bench
