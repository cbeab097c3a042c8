#include "job/pass.hpp"

#include <fmt/core.h>

#include "core/host_buffer.hpp"
#include "engine/cpu_engine.hpp"
#include "job/checkpoint.hpp"
#include "job/damage.hpp"

namespace aes_cluster {
namespace {

Access access_for(const Pass& pass, std::uint64_t index) {
  if (pass.purpose != Purpose::produce)
    return pass.purpose == Purpose::prove ? Access::compare : Access::read_back;
  if (pass.work.items[index].resumed)
    return pass.work.direction == Direction::encrypt ? Access::rewrite : Access::write;
  if (pass.work.is_small(index)) return Access::create_whole;
  return pass.work.items[index].created ? Access::write : Access::create;
}

Error mismatch_error(const Pass& pass, std::uint64_t index, std::uint64_t at) {
  const std::string input = pass.input.name_of(pass.work, index);
  if (pass.purpose == Purpose::reread) return changed_error(input);
  if (pass.purpose != Purpose::check_seams)
    return resume_refusal(input,
                          fmt::format("it has changed, or the partial output is damaged at byte {}", at));
  return {ErrorKind::failure, pass.output.name_of(index),
          fmt::format("does not hold what was written at byte {}", at),
          "this file system may be unsafe for several writers; start afresh on one node"};
}

}  // namespace

LoadedFragment read_stored(ItemReader& reader, const Plan& plan, Range units, Bytes buffer) {
  std::optional<LoadedFragment> loaded = reader.read(plan, units, buffer);
  if (!loaded) throw std::logic_error("only a pipe can end before its units do");
  return std::move(*loaded);
}

ComputedFragment compute_on_cpu(ItemReader& reader, const Plan& plan, Range units) {
  const HostBuffer buffer =
      HostBuffer::pageable(task_buffer_bytes(plan.cipher.mode, units.size()) + page_bytes());
  const LoadedFragment loaded = read_stored(reader, plan, units, buffer.bytes());
  const Fragment& fragment = loaded.fragment;
  const Bytes input = buffer.bytes().subspan(loaded.input_offset, fragment.task.input_bytes);
  fragment.pad(input);
  std::vector<std::uint8_t> output(fragment.task.output_bytes());
  RangeSet damaged = run_on_cpu(fragment.task, input, output);
  const Bytes wanted = Bytes(output).subspan(fragment.skipped, fragment.output.size());
  return {fragment, {wanted.begin(), wanted.end()}, std::move(damaged)};
}

bool Pass::attempt(std::uint64_t index, const std::function<void()>& action) const try {
  action();
  return true;
} catch (const Error& error) {
  if (work.single || fails_every_item(error) || team.communicator().lost()) throw;
  const bool is_disproof = purpose == Purpose::prove || error.kind() == ErrorKind::cannot_resume;
  is_disproof ? reports.disproved(index, error) : reports.failed(index, error);
  return false;
}

Plan Pass::plan_of(std::uint64_t index) const {
  if (work.single || work.pack) return work.layout_of(index);
  const Direction direction = work.items[index].output_only ? Direction::decrypt : work.direction;
  return plan_with(index,
                   key.format->join(work.entry(index).data, direction, source_name(index)).plan.cipher);
}

Plan Pass::plan_with(std::uint64_t index, const Cipher& cipher) const {
  Plan plan = work.layout_of(index);
  if (plan.cipher.mode != Mode::reseal) {
    plan.cipher = cipher;
    return plan;
  }
  const Message old =
      old_key.format->join(work.input_header(index), Direction::decrypt, input.name_of(work, index));
  plan.cipher = Cipher::resealing(old.plan.cipher, cipher);
  return plan;
}

std::unique_ptr<ItemReader> Pass::open_input(std::uint64_t index, const Stores& stores) const {
  return work.items[index].output_only ? output.open_as_input(index, stores.for_reading())
                                       : input.read(work, index, stores.for_reading());
}

std::unique_ptr<Writer> Pass::open_output(std::uint64_t index, const Stores& stores) const {
  return output.open({index, access_for(*this, index), stores,
                      [this, index](std::uint64_t at) { return mismatch_error(*this, index, at); }});
}

bool Pass::accepts(std::uint64_t index, const Fragment& fragment, const RangeSet& damaged) const {
  if (damaged.empty()) return true;
  if (!spec.input.salvage && spec.operation != Operation::verify)
    throw first_damage_error(work, source_name(index), fragment, damaged);
  reports.damaged(index, damaged);
  return spec.input.salvage;
}

void Pass::check_input(std::uint64_t index, const ItemReader& reader) const {
  if (reader.check_unchanged()) reports.doubtful(index);
}

void Pass::close_output(std::uint64_t index, Writer& writer) const {
  writer.close();
  if (writer.is_doubtful()) reports.doubtful(index);
}

}  // namespace aes_cluster
