#pragma once

#include "archive/contents.hpp"
#include "archive/location.hpp"
#include "io/console.hpp"
#include "message/message_data.hpp"
#include "message/unreadable.hpp"

namespace aes_cluster {

// Something that is wrong with how an archive is stored.
struct Fault {
  Error error;
  std::optional<std::uint64_t> lost_entry{};  // the entry that cannot be read because of it
};

// What damage to one message has touched.
struct Touched {
  RangeSet parts;                  // by their numbers. A single file counts as one part
  std::vector<std::string> files;  // of a pack, by their paths within it
  bool lacks_files = false;        // the damage has taken the names of some
};

// Encrypted data at rest: one message, a tree or a pack.
class Archive {
 public:
  virtual ~Archive() = default;

  // One of these two comes first. The caller keeps the contents, which may be large, and passes them back.
  virtual Contents list(const JobKey& key, Console& console) = 0;
  // Takes over what another rank has listed and described. Returns whether this is the same data.
  virtual bool join(const std::string& description) = 0;
  [[nodiscard]] virtual std::string describe() const = 0;

  // Holds what is stored against the entries that are wanted. It reads none of their data.
  [[nodiscard]] virtual std::vector<Fault> check(const Contents& /*contents*/, const Wanted& /*wanted*/,
                                                 const JobKey& /*key*/, Console& /*console*/) const {
    return {};
  }

  // Opens a file, for the plan that its layout gives. If there is a `note`, the reader goes on past chunks
  // that cannot be read. Any thread may call this.
  [[nodiscard]] std::unique_ptr<ItemReader> read(const Contents& contents, std::uint64_t index,
                                                 const StoreMaker& maker,
                                                 const UnreadableNote& note = {}) const {
    std::unique_ptr<ItemReader> stored = open(contents, index, maker);
    return decode(contents, index,
                  note ? read_past_unreadable_chunks(std::move(stored), note) : std::move(stored));
  }

  // For a message or a pack: what is touched by these damaged chunks, and by the faults that listing and
  // checking have found.
  [[nodiscard]] virtual Touched touched_by(const RangeSet& /*chunks*/, const Contents& /*contents*/,
                                           const Wanted& /*wanted*/) const {
    return {};
  }

  // For a pack in parts: the numbers of those that an entry needs, and of those that listing needs. The
  // second is known also if listing has failed for want of them.
  [[nodiscard]] virtual Range parts_of(const Contents& /*contents*/, std::uint64_t /*index*/) const {
    return {};
  }
  [[nodiscard]] virtual RangeSet parts_of_list() const { return {}; }
  // Whether the header of a folder of parts had to be taken from its copy.
  [[nodiscard]] virtual bool needs_header_copy() const { return false; }
  // These two are for a message or a pack that has been listed.
  [[nodiscard]] virtual PartCount count_parts() const { return {}; }
  // If it is in parts, and they end too soon for its size or its frames to be known: the first that falls
  // short.
  [[nodiscard]] virtual std::optional<std::uint64_t> part_at_cut() const { return std::nullopt; }

 protected:
  // The two halves of `read`. The first opens the ciphertext, and the second is as in MessageData.
  [[nodiscard]] virtual std::unique_ptr<ItemReader> open(const Contents& contents, std::uint64_t index,
                                                         const StoreMaker& maker) const = 0;
  [[nodiscard]] virtual std::unique_ptr<ItemReader> decode(const Contents& contents, std::uint64_t index,
                                                           std::unique_ptr<ItemReader> stored) const = 0;
};

// Whether encrypted data is a tree, a pack or any other message. It reads the first chunk of a message.
Shape shape_of(const Location& data, const JobKey& key);
// The same, but where that chunk is damaged or absent, a message that ends as a tar does counts as a pack.
Shape likely_shape_of(const Location& data, const JobKey& key);

// For a pack that has been read as one message, as `touched_by` is. Nothing for any other message.
Touched touched_in_pack(const Location& data, const JobKey& key, const RangeSet& chunks);

// A pack may be opened as a message too, which then gives its tar.
std::unique_ptr<Archive> open_archive(const Location& data, Shape shape, const Reading& reading);

// Each shape has a source file of its own. A caller that takes only messages needs no libarchive.
std::unique_ptr<Archive> open_message(const Location& data, const Reading& reading);
std::unique_ptr<Archive> open_tree(const Location& data, const Reading& reading);
std::unique_ptr<Archive> open_pack(const Location& data, const Reading& reading);

}  // namespace aes_cluster
