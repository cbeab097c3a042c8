#pragma once

#include "archive/archive.hpp"
#include "compression/compressed_data.hpp"
#include "core/serialize.hpp"

namespace aes_cluster {

// What a single file and a pack share: each is stored as one message, in a file or in parts.
class OneMessageArchive : public Archive {
 public:
  OneMessageArchive(const Location& location, const Reading& reading)
      : location_(location),
        reading_(reading),
        stored_(location.path, location.is_parts(), reading.salvages) {}

  [[nodiscard]] std::string describe() const override { return serialize(stored_.describe(), coding_); }
  bool join(const std::string& description) override {
    std::string of_stored;
    Message keyless;
    deserialize(description, of_stored, keyless.coding);
    if (!stored_.join(of_stored)) return false;
    take(keyless);
    return true;
  }

  [[nodiscard]] bool needs_header_copy() const override { return stored_.took_header_copy(); }
  [[nodiscard]] PartCount count_parts() const override { return stored_.count_parts(); }
  [[nodiscard]] std::optional<std::uint64_t> part_at_cut() const override {
    return location_.is_parts() && data_->ends_too_soon() ? std::optional(stored_.part_at_cut())
                                                          : std::nullopt;
  }

 protected:
  [[nodiscard]] const std::string& name() const { return location_.path.native(); }

  // Call this once the parts have been located.
  void take(Message message) {
    coding_ = message.coding;
    set_input_size(message.plan, stored_.size(), name());
    data_ = coding_ == Coding::compressed && reading_.expands
                ? make_compressed_data(stored_, message.plan, reading_)
                : std::make_unique<MessageData>(stored_, message.plan, reading_);
  }

  [[nodiscard]] std::unique_ptr<ItemReader> decode(const Contents& /*contents*/, std::uint64_t /*index*/,
                                                   std::unique_ptr<ItemReader> stored) const override {
    return data_->decode(std::move(stored));
  }

  // The parts that are at fault whichever chunks open: one that has lost the header, and the one at a cut.
  [[nodiscard]] RangeSet faulty_ends() const {
    RangeSet parts;
    if (stored_.took_header_copy()) parts.add({0, 1});
    if (data_->ends_too_soon() && !reading_.range)
      parts.add({stored_.part_at_cut(), stored_.part_at_cut() + 1});
    return parts;
  }

  Location location_;
  Reading reading_;
  StoredMessage stored_;
  std::unique_ptr<MessageData> data_;  // once it has been listed or joined

 private:
  Coding coding_ = Coding::plain;
};

}  // namespace aes_cluster
