#pragma once

#include "archive/archive.hpp"
#include "inputs/input_spec.hpp"
#include "io/protected_paths.hpp"
#include "pipeline/supervisor.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// SHA-256 digests of a pipe that has ended, which cannot be read again. Each is empty unless it was asked
// for.
struct PipeDigests {
  std::string whole;
  std::string after_header;
};

// What a job reads. Each rank that touches the files has one.
class Input {
 public:
  virtual ~Input() = default;

  // Rank 0 calls these, in this order.

  // Finds the input, and adds to `paths` what the job must not write over.
  virtual void open(ProtectedPaths& paths) = 0;
  // Of an encrypted input. It need not be called.
  virtual FirstHeader first_header() { throw std::logic_error("plaintext has no header"); }
  // `key` opens the input or, if that is plaintext, is to seal it.
  virtual WorkList list(const JobKey& key, Console& console) = 0;
  // Called after the work, to bring the list up to date with what has become of the input.
  virtual void conclude(WorkList& /*work*/) {}

  // Rank 0 describes the input, and the other ranks join it: they open what they find under its path, and
  // return whether that is the same. They may throw instead.
  [[nodiscard]] virtual std::string describe() const = 0;
  virtual bool join(const std::string& description) = 0;

  // Any rank that has listed or joined the input may call these, from any thread.

  [[nodiscard]] virtual std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                         const StoreMaker& maker) = 0;
  // Null unless the input is one.
  [[nodiscard]] virtual const Archive* archive() const { return nullptr; }

  // Rank 0 may call these too.

  // A file or a folder of parts that shows how an item's bytes are stored. Empty if there is none.
  [[nodiscard]] virtual Path stored_in(const WorkList& work, std::uint64_t index) const {
    return work.name_of(index);
  }
  // Of a tree that is packed: its entries, which the work list has only as one message.
  [[nodiscard]] virtual const Manifest* packed_entries() const { return nullptr; }
  // Of a plaintext tree: its regular files, as they were listed.
  [[nodiscard]] virtual std::vector<const Entry*> plain_files(const WorkList& /*work*/) const { return {}; }
  // Of a tree that is packed: the failures of its entries, if they have ended the job.
  [[nodiscard]] virtual std::vector<Error> failures() const { return {}; }
  [[nodiscard]] virtual PipeDigests digests() const { return {}; }
};

enum class InputKind : std::uint8_t {
  pipe,  // plaintext or not
  plain_file,
  plain_tree,
  tree_to_pack,  // a plaintext tree that is read as one tar
  message,       // an encrypted file, or its parts
  encrypted_tree,
  pack,  // an encrypted tar that is read as a tree
};

// Whether each file is a work item of its own.
constexpr bool has_many_items(InputKind kind) {
  return kind == InputKind::plain_tree || kind == InputKind::encrypted_tree || kind == InputKind::pack;
}

// All that an input has to know of its job.
struct InputRequest {
  const InputSpec& spec;
  Operation operation;
  Path key_file;  // a plaintext tree must not hold the key in use; empty for the usual one
  Path output{};  // nor may a link in it lead here; empty unless the output has a name
  bool dry_run = false;

  // The rest are for a pipe.
  const Supervisor& supervisor;
  mode_t output_mode = 0600;
  bool digests_whole = false;
  bool digests_after_header = false;
};

// This touches no file yet.
std::unique_ptr<Input> make_input(InputKind kind, const InputRequest& request);

std::unique_ptr<Input> make_pipe_input(const InputRequest& request);
std::unique_ptr<Input> make_plain_file_input(const InputRequest& request);
std::unique_ptr<Input> make_packing_input(const InputRequest& request);
std::unique_ptr<Input> make_archive_input(Shape shape, const InputRequest& request);

void warn_if_encrypted_already(std::string_view name, std::string_view start, const Format& format,
                               Console& console);

}  // namespace aes_cluster
