#include "archive/entry_reader.hpp"

#include <algorithm>

#include "core/host_buffer.hpp"

namespace aes_cluster {

EntryReader::EntryReader(const Archive& archive, const Contents& contents, std::uint64_t index,
                         const Format& format)
    : EntryReader(contents, index, contents.cipher_of(index, format),
                  archive.read(contents, index, posix_maker())) {
  if (size_ == 0) check_end();  // no read would
}

EntryReader::EntryReader(const Contents& contents, std::uint64_t index, const Cipher& cipher,
                         std::shared_ptr<ItemReader> reader)
    : shape_(contents.shape),
      name_(contents.name_of(index)),
      plan_(contents.layout_of(index)),
      start_(plan_.window.begin),
      extents_(contents.extents_of(index)),
      size_(contents.entry(contents.first_name_of(index)).size),
      reader_(std::move(reader)) {
  plan_.cipher = cipher;
  plan_.window = {0, unbounded};
}

Range EntryReader::last_chunk() const {
  if (shape_ == Shape::pack) return {};
  if (plan_.truncated()) throw truncation_error(name_, plan_);
  return {plan_.units().end - 1, plan_.units().end};
}

void EntryReader::check_end() const {
  if (!has_tags(plan_.cipher.mode) || last_chunk().empty()) return;
  const ComputedFragment last = compute_on_cpu(*reader_, plan_, last_chunk());
  if (!last.damaged.empty()) throw damage_error(last.fragment, last.damaged);
}

std::vector<EntryReader::Run> EntryReader::runs_of(Range bytes) const {
  if (bytes.empty()) return {};
  if (extents_ == nullptr) {
    if (start_ + bytes.end > plan_.available()) throw truncation_error(name_, plan_);
    return {{bytes, start_ + bytes.begin}};
  }
  const Range stored{extents_->stored_before(bytes.begin), extents_->stored_before(bytes.end)};
  std::vector<Run> runs;
  std::uint64_t next = start_ + stored.begin;
  for (const Range run : extents_->in_file(stored))
    runs.push_back({run, std::exchange(next, next + run.size())});
  return runs;
}

void EntryReader::read(std::uint64_t offset, Bytes bytes) const {
  if (offset > size_ || bytes.size() > size_ - offset)
    throw std::out_of_range("a read past the end of " + name_);
  if (extents_ != nullptr) std::ranges::fill(bytes, 0);
  Plan plan = plan_;
  for (const Run& run : runs_of({offset, offset + bytes.size()})) {
    plan.window = {run.in_message, run.in_message + run.in_entry.size()};
    open(plan, bytes.subspan(run.in_entry.begin - offset, run.in_entry.size()));
  }
}

// A mount makes many small reads, so the buffers are kept, and whole chunks are opened straight into `bytes`.
void EntryReader::open(const Plan& plan, Bytes bytes) const {
  constexpr std::uint64_t bytes_at_once = mib;
  thread_local const HostBuffer stored =
      HostBuffer::pageable(task_buffer_bytes(Mode::open, bytes_at_once / chunk_bytes) + page_bytes());
  thread_local const HostBuffer opened = HostBuffer::pageable(bytes_at_once);

  const Range units = plan.units();
  for (Range some{units.begin, units.begin}; some.end < units.end;) {
    some = {some.end, std::min(some.end + bytes_at_once / plain_unit_bytes(plan.cipher.mode), units.end)};
    const LoadedFragment loaded = read_stored(*reader_, plan, some, stored.bytes());
    const Fragment& fragment = loaded.fragment;
    const Bytes wanted = fragment.output.empty() ? Bytes() : part_of(bytes, fragment.output);
    const bool is_whole = wanted.size() == fragment.task.output_bytes() && !wanted.empty();
    const Bytes output = is_whole ? wanted : opened.bytes().first(fragment.task.output_bytes());
    if (const RangeSet damaged = compute_loaded(loaded, stored.bytes(), output); !damaged.empty())
      throw damage_error(fragment, damaged);
    if (!is_whole) std::ranges::copy(output.subspan(fragment.skipped, wanted.size()), wanted.begin());
  }
}

}  // namespace aes_cluster
