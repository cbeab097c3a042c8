#pragma once

#include "format/manifest.hpp"
#include "io/attributes.hpp"
#include "io/holes.hpp"
#include "io/metadata.hpp"
#include "message/stored_message.hpp"

namespace aes_cluster {

// Files of a tree up to this size are done whole, on the CPU, which finishes one sooner than a GPU can be
// handed it.
constexpr std::uint64_t largest_small_file_bytes = mib;

enum class Shape : std::uint8_t {
  message,  // a file, parts or a pipe, plain or not. Its one entry has no path, and its failure is the job's
  plain_tree,
  encrypted_tree,
  pack,
};

// What a pack keeps besides its entries, by their numbers. For any other data it is empty.
struct Extras {
  std::vector<Range> windows;                // where the data of each lies in the tar
  std::map<std::uint64_t, Extents> extents;  // of the sparse files
  std::map<std::uint64_t, FileAttributes> attributes;
  std::map<std::uint64_t, std::uint64_t> first_names;  // for each hard link, the entry that has its data
  std::string root_name;
  bool gives_owners = false;
};

// What some data holds.
struct Contents {
  std::string name;  // what messages call the data
  Shape shape = Shape::message;
  Manifest manifest;
  Extras extras;
  std::string header;           // of encrypted data: that of its message, or of its manifest
  bool is_trusted = true;       // false if a stranger may have made it
  std::vector<Error> failures;  // each has cost only some of the entries

  // Of a single message or a pack: how it is opened or, if it is plaintext, sealed. The key in it counts for
  // nothing.
  Plan plan;

  // These three are for a single message.
  std::string stamp;  // it changes whenever the data does
  Metadata metadata;  // what an output takes over
  bool has_writer = false;

  // The headers of an encrypted tree's files, if a rekey has taken them out of the entries.
  std::vector<std::string> old_headers;

  [[nodiscard]] bool is_message() const { return shape == Shape::message; }
  [[nodiscard]] bool is_small(std::uint64_t index) const {
    return !is_message() && data_bytes(index) <= largest_small_file_bytes;
  }
  [[nodiscard]] std::uint64_t size() const { return manifest.entries.size(); }
  [[nodiscard]] const Entry& entry(std::uint64_t index) const { return manifest.entries[index]; }

  // For a hard link, these four are those of its file.
  [[nodiscard]] std::uint64_t first_name_of(std::uint64_t index) const;
  // Null for a file without holes.
  [[nodiscard]] const Extents* extents_of(std::uint64_t index) const;
  [[nodiscard]] const FileAttributes* attributes_of(std::uint64_t index) const;
  // The size less the holes.
  [[nodiscard]] std::uint64_t data_bytes(std::uint64_t index) const;

  // The same as `plan`, for one file.
  [[nodiscard]] Plan layout_of(std::uint64_t index) const;
  // These two are those of the message that holds an entry's data.
  [[nodiscard]] const std::string& header_of(std::uint64_t index) const;
  [[nodiscard]] Cipher cipher_of(std::uint64_t index, const Format& format) const {
    return format.cipher_to_open(header_of(index), name_of(index));
  }
  [[nodiscard]] std::string name_of(const Entry& entry) const;
  [[nodiscard]] std::string name_of(std::uint64_t index) const { return name_of(entry(index)); }
  [[nodiscard]] const char* name_of_list() const {
    return shape == Shape::pack ? "the pack's index" : "the manifest";
  }

  // Makes a hard link a file of its own.
  void turn_into_file(std::uint64_t index);

  // For a rekey of a tree: moves its files' headers to `old_headers`, and takes away the tree's identity.
  void make_room_for_new_headers();

  // What another rank needs besides the manifest.
  static auto fields(auto& self) {
    return std::tie(self.header, self.plan, self.old_headers, self.extras.windows, self.extras.extents,
                    self.extras.first_names, self.extras.gives_owners);
  }
};

// The part of some data that a command takes.
struct Wanted {
  std::function<bool(std::uint64_t index)> entry;
  std::function<bool(std::string_view path)> path;  // also for one that no entry has
  bool everything = true;
};

// The contents of one message with this header.
Contents contents_of_message(std::string name, const Plan& plan, std::string header = "");
Contents contents_of_message(const StoredMessage& stored, const Plan& plan, std::string header = "");

// Names the first of a fragment's damaged chunks.
Error first_damage_error(Shape shape, std::string_view name, const Fragment& fragment,
                         const RangeSet& damaged);
// Sums up all the damaged chunks of an entry. They held `lost_bytes` of it.
Error all_damage_error(Shape shape, std::string_view name, const Plan& plan, const RangeSet& damaged,
                       std::uint64_t lost_bytes);

}  // namespace aes_cluster
