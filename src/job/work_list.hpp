#pragma once

#include <unordered_map>

#include "format/manifest.hpp"
#include "io/metadata.hpp"
#include "io/selection.hpp"
#include "pack/pack_index.hpp"

namespace aes_cluster {

// Files of a tree up to this size are done whole, on the CPU, which finishes one sooner than a GPU can be
// handed it.
constexpr std::uint64_t largest_small_file_bytes = mib;

// How far one entry of the list has come. A file is a work item: a message with its input and its output.
struct Item {
  enum class State : std::uint8_t {
    waiting,
    done,
    skipped,  // it failed, or was not selected
  };
  State state = State::waiting;
  bool created = false;      // its output is there, empty, for several ranks to write to
  bool resumed = false;      // an earlier job wrote some or all of its output, which has to be proved
  bool published = false;    // that output is in a published tree, not in the partial one
  bool output_only = false;  // the input no longer has it, so its output can only be authenticated
  bool disproved = false;    // the proof failed, so it has to start again
  bool doubtful = false;     // what was read of it may have changed without a trace, so it is read again
  bool salvaged = false;     // it is damaged, and its output has zeros for what is lost

  [[nodiscard]] bool skipped() const { return state == State::skipped; }
};

// Whether every other item would meet this error too, so that the job should end at once.
bool fails_every_item(const Error& error);

// The message of a file, a folder of parts or a pipe.
struct SingleMessage {
  Plan plan;
  bool is_pipe = false;  // then its size is known only at the end
  std::string stamp{};   // of the input
  Metadata metadata{};   // for the output
  std::string digest{};  // of all that a pipe gave, under --verify
};

// A pack that is read as a tree. Each of its files is a window on the one message.
struct OpenPack {
  Plan plan;  // of the whole message
  PackLayout layout;
  std::map<std::uint64_t, std::uint64_t> first_names{};  // for each hard link, the entry that has its data
  bool gives_owners = false;

  [[nodiscard]] std::uint64_t first_name_of(std::uint64_t index) const {
    const auto found = first_names.find(index);
    return found == first_names.end() ? index : found->second;
  }
};

// All that a job has to do. A tree has an entry for each of its files, folders and links. Any other input has
// just one, whose failure is the job's. Rank 0 keeps the list up to date, and the others get copies.
struct WorkList {
  Direction direction = Direction::encrypt;
  std::string name;         // of the input, in messages
  Manifest manifest;        // the entries with their headers, and the units of each that have been written
  std::vector<Item> items;  // one for each entry
  std::optional<SingleMessage> single;
  std::optional<OpenPack> pack;
  // A rekey is an encryption whose input is sealed too. The entries have the output's headers, and these are
  // the input's.
  bool rekeys = false;
  std::vector<std::string> old_headers;

  // These are on rank 0 only.
  Selection selection;
  std::string manifest_header;                // of an encrypted tree, or a pack, that is the input
  std::map<std::uint64_t, RangeSet> damaged;  // the chunks that failed to open, by item
  std::map<std::uint64_t, Error> disproofs;   // why each disproved item failed its proof
  std::vector<Error> failures;

  void add(Entry entry, Item item = {});
  // Turns the list of a decryption into that of a rekey to this format.
  void turn_into_rekey(const Format& format);
  // Skips the entry from now on. Only its first failure is kept.
  void fail(std::uint64_t index, const Error& error);
  // Forgets what an earlier job did of an item, and the salt that it was encrypted with.
  void start_again(std::uint64_t index);
  // Makes a pack's hard link a file of its own.
  void turn_into_file(std::uint64_t index);

  [[nodiscard]] std::uint64_t size() const { return items.size(); }
  [[nodiscard]] const Entry& entry(std::uint64_t index) const { return manifest.entries[index]; }
  [[nodiscard]] bool is_wanted(std::uint64_t index, EntryKind kind) const {
    return entry(index).kind == kind && !items[index].skipped();
  }
  [[nodiscard]] bool is_waiting_file(std::uint64_t index) const {
    return entry(index).kind == EntryKind::file && items[index].state == Item::State::waiting;
  }
  [[nodiscard]] bool is_small(std::uint64_t index) const {
    return !single && data_bytes(index) <= largest_small_file_bytes;
  }
  // The size of a file of a tree, less its holes.
  [[nodiscard]] std::uint64_t data_bytes(std::uint64_t index) const {
    return pack ? pack->layout.members[pack->first_name_of(index)].data.size() : entry(index).size;
  }
  // Null unless it is a sparse file of a pack.
  [[nodiscard]] const Extents* extents_of(std::uint64_t index) const {
    return pack ? pack->layout.extents_of(pack->first_name_of(index)) : nullptr;
  }
  [[nodiscard]] const char* name_of_list() const { return pack ? "the pack's index" : "the manifest"; }
  [[nodiscard]] bool is_pipe() const { return single && single->is_pipe; }
  [[nodiscard]] Mode tree_mode() const {
    return rekeys ? Mode::reseal : direction == Direction::encrypt ? Mode::seal : Mode::open;
  }
  // Of an encrypted input.
  [[nodiscard]] const std::string& input_header(std::uint64_t index) const {
    return rekeys ? old_headers.at(index) : entry(index).data;
  }
  // Whether any item that is not skipped has this flag.
  [[nodiscard]] bool has_any(bool Item::*flag) const;

  // An item's sizes and offsets. In a tree, it lacks the key.
  [[nodiscard]] Plan layout_of(std::uint64_t index) const;
  // The ciphertext that a file of a pack needs.
  [[nodiscard]] Range sealed_bytes_of(std::uint64_t index) const {
    const Plan plan = layout_of(index);
    return data_bytes(index) == 0 ? Range() : plan.fragment(plan.units()).input;
  }
  // With its holes.
  [[nodiscard]] std::uint64_t output_size(std::uint64_t index) const {
    return pack ? entry(index).size : layout_of(index).output_size();
  }
  [[nodiscard]] RangeSet written_units(std::uint64_t index) const;
  [[nodiscard]] RangeSet unwritten_units(std::uint64_t index) const;
  // The files that are large and waiting, and for which `holds` is true.
  [[nodiscard]] std::vector<std::uint64_t> large_files_where(
      const std::function<bool(std::uint64_t)>& holds) const;
  // The plaintext that has been written, by this job or an earlier one.
  [[nodiscard]] std::uint64_t written_bytes() const;
  [[nodiscard]] std::uint64_t wanted_bytes() const;
  // What messages call an entry of an encrypted tree, or of a pack, that is the input.
  [[nodiscard]] std::string encrypted_name(std::uint64_t index) const {
    return Path(name) / (pack ? entry(index).path : entry(index).encrypted_path());
  }
  // Where an entry lies in the output tree.
  [[nodiscard]] std::string output_path(std::uint64_t index) const;
  // Valid while no entry's path changes.
  [[nodiscard]] std::unordered_map<std::string_view, std::uint64_t> index_by_path() const;
};

}  // namespace aes_cluster
