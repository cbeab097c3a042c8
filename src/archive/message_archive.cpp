#include <fmt/core.h>

#include <algorithm>

#include "archive/one_message.hpp"
#include "archive/tree_member.hpp"
#include "archive/trust.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

// A file or a folder of parts, whose one entry is all of its plaintext, or a range of that.
class MessageArchive final : public OneMessageArchive {
 public:
  using OneMessageArchive::OneMessageArchive;

  Contents list(const JobKey& key, Console& console) override {
    const bool reads_through = !reading_.only_lists && !reading_.in_place;
    if (reads_through) stored_.watch();
    const std::string start = stored_.find_header(*key.format);
    if (!key.format->recognises(start)) refuse_if_foreign(name(), start);
    const Message message = key.format->join(start, Direction::decrypt, name());
    check_as_member(location_, message.header, key, reading_, console);
    const Cipher& cipher = message.plan.cipher;
    reads_through ? stored_.locate_parts(cipher) : stored_.locate_parts_reading_little(cipher);
    take(message);
    data_->open();
    plan_ = data_->plan();
    if (reading_.range) plan_.window = *reading_.range;
    std::vector<Error> failures = reading_.in_place ? check_end() : check_parts(console);
    for (const Error& fault : stored_.faults_of_header(message.header, reading_.verifies)) {
      console.warn(fault);
      if (reading_.verifies) failures.push_back(fault);
    }
    if (is_ecb(plan_.cipher.mode)) read_padding();
    check_range();

    Contents contents = contents_of_message(stored_, plan_, message.header);
    contents.failures = failures;
    contents.is_trusted = !may_be_a_strangers(location_, key);
    contents.manifest.entries[0].size =
        plan_.output_size() + (reading_.in_place && plan_.truncated() ? 1 : 0);
    contents.manifest.entries[0].coding = message.coding;
    return contents;
  }

  [[nodiscard]] std::unique_ptr<ItemReader> open(const Contents& /*contents*/, std::uint64_t /*index*/,
                                                 const StoreMaker& maker) const override {
    return reading_.in_place ? stored_.read_in_place(maker) : stored_.read_watched(maker);
  }

  [[nodiscard]] Touched touched_by(const RangeSet& chunks, const Contents& /*contents*/,
                                   const Wanted& /*wanted*/) const override {
    RangeSet parts = faulty_ends();
    parts.add(faulty_parts_);
    for (const Range bytes : data_->damaged_bytes(chunks).ranges()) parts.add(stored_.parts_of(bytes));
    return {parts, {}};
  }

 private:
  std::vector<Error> check_parts(Console& console) {
    std::vector<Error> failures;
    const bool has_chunks = has_tags(plan_.cipher.mode);
    const Range needed = data_->stored_bytes_of(overlap(plan_.window, {0, plan_.available()}));
    for (const auto& [error, gap, part] : stored_.faults()) {
      const bool is_stray = error.kind() == ErrorKind::unlisted;
      if (!is_stray) {
        if (reading_.range && has_chunks && overlap(gap, needed).empty()) continue;
        if (!reading_.goes_past_damage() || !has_chunks) throw Error(error);
        faulty_parts_.add({part, part + 1});
      }
      // A gap shows as damaged chunks, but extra bytes would not, and they spoil the parts for cat.
      const bool is_failure = gap.empty() && reading_.verifies;
      if (is_failure) failures.push_back(error);
      if (!is_failure || !is_stray) console.warn(error);
    }
    return failures;
  }

  // In place, any other fault waits for the read that meets it. This one hides the size.
  [[nodiscard]] std::vector<Error> check_end() const {
    if (!plan_.truncated() || part_at_cut()) return {};
    return {{ErrorKind::truncated, name(),
             fmt::format(
                 "its end is damaged or cut off, so its size is not known, and reading fails after {} bytes",
                 plan_.available()),
             "use another copy"}};
  }

  void read_padding() {
    const Range place = last_block_of(plan_, name());
    std::vector<std::uint8_t> block(place.size());
    stored_.open_watched_store(posix_maker())->read(place.begin, block);
    run_on_cpu({.cipher = plan_.cipher, .input_bytes = block.size()}, block, block);
    set_padding(plan_, block, name());
  }

  void check_range() const {
    const std::uint64_t available = plan_.available();
    if (plan_.truncated() && plan_.window.end > available && (!reading_.goes_past_damage() || reading_.range))
      throw truncation_error(name(), plan_);
    if (!reading_.range || reading_.range->end <= available) return;
    throw Error(ErrorKind::usage, name(),
                fmt::format("--range ends at byte {}, past the end of the plaintext at {}",
                            reading_.range->end, available),
                "shorten the range; if the file should be longer, verify it");
  }

  Plan plan_;              // of the data that is wanted
  RangeSet faulty_parts_;  // those that are missing, or have the wrong size
};

}  // namespace

std::unique_ptr<Archive> open_message(const Location& data, const Reading& reading) {
  data.check_exists();
  return std::make_unique<MessageArchive>(data, reading);
}

}  // namespace aes_cluster
