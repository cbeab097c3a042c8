#include <algorithm>

#include "archive/archive.hpp"

namespace aes_cluster {

EntryReader::EntryReader(const Archive& archive, const Contents& contents, std::uint64_t index,
                         const Format& format)
    : shape_(contents.shape),
      name_(contents.name_of(index)),
      plan_(contents.layout_of(index)),
      extents_(contents.extents_of(index)),
      size_(contents.entry(contents.first_name_of(index)).size),
      reader_(archive.read(contents, index, posix_maker())) {
  plan_.cipher = format.join(contents.header_of(index), Direction::decrypt, name_).plan.cipher;
  // Only its last chunk proves where a message ends, and no read of an empty one would open that.
  if (size_ == 0 && !plan_.window.empty()) static_cast<void>(open(plan_));
}

void EntryReader::read(std::uint64_t offset, Bytes bytes) const {
  if (offset > size_ || bytes.size() > size_ - offset)
    throw std::out_of_range("a read past the end of " + name_);
  const Range wanted{offset, offset + bytes.size()};
  if (extents_ == nullptr) {
    std::ranges::copy(read_data(wanted), bytes.begin());
    return;
  }
  std::ranges::fill(bytes, 0);
  const Range stored{extents_->stored_before(wanted.begin), extents_->stored_before(wanted.end)};
  const std::vector<std::uint8_t> data = read_data(stored);
  ConstBytes rest = data;
  for (const Range piece : extents_->in_file(stored)) {
    std::ranges::copy(rest.first(piece.size()), bytes.subspan(piece.begin - offset).begin());
    rest = rest.subspan(piece.size());
  }
}

// `stored` is counted without the holes.
std::vector<std::uint8_t> EntryReader::read_data(Range stored) const {
  if (stored.empty()) return {};
  Plan plan = plan_;
  plan.window = {plan_.window.begin + stored.begin, plan_.window.begin + stored.end};
  return open(plan);
}

std::vector<std::uint8_t> EntryReader::open(const Plan& plan) const {
  ComputedFragment opened = compute_on_cpu(*reader_, plan, plan.units());
  if (!opened.damaged.empty()) throw first_damage_error(shape_, name_, opened.fragment, opened.damaged);
  return std::move(opened.bytes);
}

}  // namespace aes_cluster
