#include "job/pass.hpp"

#include <fmt/core.h>

#include "compression/slab.hpp"
#include "io/file_version.hpp"
#include "job/checkpoint.hpp"

namespace aes_cluster {
namespace {

Access access_for(const Pass& pass, std::uint64_t index) {
  if (pass.purpose != Purpose::produce)
    return pass.purpose == Purpose::prove ? Access::compare : Access::read_back;
  if (pass.work.items[index].is_resumed())
    return writes_ciphertext(pass.spec.operation) ? Access::rewrite : Access::write;
  if (pass.work.is_small(index)) return Access::create_whole;
  return pass.work.items[index].state == State::created ? Access::write : Access::create;
}

// As in a WriteRequest.
std::uint64_t most_output_bytes(const Pass& pass, std::uint64_t index) {
  const std::uint64_t bytes = pass.compresses(index) ? pass.expected_bytes(index) : unbounded;
  if (bytes == unbounded) return 0;
  check_size_for_compression(pass.work.name_of(index), bytes);
  return cobblestone_header_bytes + sealed_size(most_stream_bytes(bytes));
}

}  // namespace

Error mismatch_error(const Pass& pass, std::uint64_t index, std::uint64_t at) {
  const std::string input = pass.work.name_of(index);
  if (pass.purpose == Purpose::reread) return changed_error(input);
  if (pass.purpose != Purpose::check_seams)
    return resume_refusal(input,
                          fmt::format("it has changed, or the partial output is damaged at byte {}", at));
  return seam_error(pass, index, at);
}

Error seam_error(const Pass& pass, std::uint64_t index, std::uint64_t at) {
  return {ErrorKind::failure, pass.destination().name_of(index),
          fmt::format("does not hold what was written at byte {}", at),
          "this file system may be unsafe for several writers; start afresh on one node"};
}

bool Pass::attempt(std::uint64_t index, const std::function<void()>& action) const try {
  action();
  return true;
} catch (const Error& error) {
  if (work.is_message() || fails_every_item(error) || team.communicator().lost()) throw;
  const bool is_disproof = purpose == Purpose::prove || error.kind() == ErrorKind::cannot_resume;
  is_disproof ? reports.disproved(index, error) : reports.failed(index, error);
  return false;
}

Plan Pass::plan_of(std::uint64_t index) const {
  const std::string name = source_name(index);
  const std::string& header = work.entry(index).data;
  if (writes_ciphertext(spec.operation) && !only_authenticates(index))
    return plan_with(index, keys.output.format->join(header, Direction::encrypt, name).plan.cipher);
  Plan plan = layout_of(index);
  plan.cipher = only_authenticates(index) ? keys.output.format->cipher_to_open(header, name)
                                          : work.cipher_of(index, *keys.input.format);
  return plan;
}

Plan Pass::plan_with(std::uint64_t index, const Cipher& cipher) const {
  Plan plan = layout_of(index);
  plan.cipher = plan.cipher.mode == Mode::reseal
                    ? Cipher::resealing(work.cipher_of(index, *keys.input.format), cipher)
                    : cipher;
  return plan;
}

std::unique_ptr<ItemReader> Pass::open_input(std::uint64_t index, const Stores& stores) const {
  if (only_authenticates(index))
    return destination().read_back(index, work.entry(index).data, stores.for_reading());
  if (!spec.input.salvage || input.archive() == nullptr) return input.read(work, index, stores.for_reading());
  return input.archive()->read(work, index, stores.for_reading(),
                               std::bind_front(&ItemReports::unreadable, &reports, index));
}

std::unique_ptr<Writer> Pass::open_output(std::uint64_t index, const Stores& stores) const {
  if (only_authenticates(index)) return nullptr;
  std::unique_ptr<Writer> writer =
      destination().open({index, access_for(*this, index), stores,
                          [this, index](std::uint64_t at) { return mismatch_error(*this, index, at); },
                          most_output_bytes(*this, index)});
  if (output_digest == nullptr || purpose != Purpose::produce) return writer;
  return make_digesting_writer(*output_digest, std::move(writer));
}

bool Pass::accepts(std::uint64_t index, const Fragment& fragment, const RangeSet& damaged) const {
  if (damaged.empty()) return true;
  if (!spec.input.salvage && spec.operation != Operation::verify)
    throw first_damage_error(work.shape, source_name(index), fragment, damaged);
  reports.damaged(index, damaged);
  return spec.input.salvage;
}

void Pass::check_input(std::uint64_t index, const ItemReader& reader) const {
  if (reader.check_unchanged()) {
    // What goes to a pipe cannot be compared with a second reading of the input, if that may compress
    // otherwise.
    if (compresses(index) && !traits.stored) throw open_for_writing_error(work.name_of(index));
    reports.doubtful(index);
  }
  if (const std::optional<Error> flaw = reader.flaw()) reports.flawed(index, *flaw);
}

// A page fault does not say why it failed. Unless the file has shrunk, its storage is the cause.
void Pass::check_loan(std::uint64_t index, const ItemReader& reader, const Loan& loan) const {
  if (loan.intact()) return;
  check_input(index, reader);
  throw file_error(work.name_of(index), "read it", EIO);
}

void Pass::close_output(std::uint64_t index, Writer& writer) const {
  writer.close();
  if (writer.is_doubtful()) reports.doubtful(index);
}

unsigned threads_for(const RunningJob& job, unsigned usual) {
  const LaneSettings& lanes = job.spec.engine.lanes;
  return !lanes.overlap ? 1 : lanes.threads != 0 ? lanes.threads : usual;
}

Round in_turn(Team& team, unsigned ranks, unsigned threads, std::uint64_t count,
              std::function<void(std::uint64_t number)> action) {
  const auto rank = narrow<unsigned>(team.rank());
  const auto next = std::make_shared<std::atomic<std::uint64_t>>(rank < ranks ? rank : count);
  return [=, &team, action = std::move(action)](std::uint64_t until_ns) {
    in_parallel(team, threads, [&](unsigned /*lane*/) {
      while (!team.halted() && !team.stopping()) {
        const std::uint64_t number = next->fetch_add(ranks);
        if (number < count) action(number);
        if (number >= count || now_ns() >= until_ns) return;
      }
    });
    return *next >= count && !team.stopping();
  };
}

}  // namespace aes_cluster
