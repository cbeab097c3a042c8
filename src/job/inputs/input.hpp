#pragma once

#include "format/envelope.hpp"
#include "io/console.hpp"
#include "io/posix_store.hpp"
#include "io/protected_paths.hpp"
#include "job/spec.hpp"
#include "job/work_list.hpp"
#include "pipeline/ends.hpp"
#include "pipeline/supervisor.hpp"

namespace aes_cluster {

// The input of one item, open on one rank.
class ItemReader {
 public:
  virtual ~ItemReader() = default;
  // Reads these units of the plan into `buffer`, as Source::next does, from any thread. A pipe, which one
  // thread reads at a time, gives that many of its next units instead, and nothing once it has ended.
  virtual std::optional<LoadedFragment> read(const Plan& plan, Range units, Bytes buffer) = 0;
  // As Store::lend does.
  [[nodiscard]] virtual std::unique_ptr<Loan> lend(Range /*range*/, const Pinner& /*pinner*/) {
    return nullptr;
  }
  // Throws if the input has changed since it was listed. Returns true if it may have changed all the same,
  // because a process has it open for writing.
  [[nodiscard]] virtual bool check_unchanged() const = 0;
};

// Reads an item from a store, which gives zeros past `size`. `check` does the work of check_unchanged.
class StoreReader final : public ItemReader {
 public:
  StoreReader(std::shared_ptr<Store> store, std::uint64_t size, std::function<bool()> check)
      : store_(std::move(store)), size_(size), check_(std::move(check)) {}

  std::optional<LoadedFragment> read(const Plan& plan, Range units, Bytes buffer) override {
    const Fragment fragment = plan.fragment(units);
    std::size_t start = store_->direct_buffer_offset(fragment.input.begin).value_or(0);
    if (start + fragment.task.input_bytes > buffer.size()) start = 0;  // there is no room to spare
    read_or_zeros(*store_, size_, fragment.input.begin, buffer.subspan(start, fragment.input.size()));
    return LoadedFragment{fragment, start};
  }
  [[nodiscard]] std::unique_ptr<Loan> lend(Range range, const Pinner& pinner) override {
    return range.end <= size_ ? store_->lend(range, pinner) : nullptr;
  }
  [[nodiscard]] bool check_unchanged() const override { return check_(); }

 private:
  std::shared_ptr<Store> store_;
  std::uint64_t size_;
  std::function<bool()> check_;
};

// What a job reads: a file, a folder of parts, a pipe, a tree or a pack. Every rank has one.
class Input {
 public:
  virtual ~Input() = default;

  // Rank 0 calls these, in this order.
  // Finds the input, and adds to `paths` what the job must not write over.
  virtual void open(ProtectedPaths& paths) = 0;
  // Of an encrypted input. It need not be called.
  virtual FirstHeader first_header() = 0;
  virtual WorkList list(const JobKey& key, Console& console) = 0;
  // Called after the work, to bring the list up to date with what has become of the input.
  virtual void conclude(WorkList& /*work*/) {}

  // Rank 0 describes the input, and the other ranks join it: they open what they find under its path, and
  // return whether that is the same. They may throw instead.
  [[nodiscard]] virtual std::string describe() const = 0;
  virtual bool join(const std::string& description) = 0;

  // Any rank that has opened or joined the input may call these, from any thread.
  [[nodiscard]] virtual std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                         const StoreMaker& maker) = 0;
  [[nodiscard]] virtual std::string name_of(const WorkList& work, std::uint64_t /*index*/) const {
    return work.name;
  }

  // Rank 0 may call these too.
  // A file or a folder of parts that shows how an item's bytes are stored.
  [[nodiscard]] virtual Path stored_in(const WorkList& work, std::uint64_t index) const {
    return name_of(work, index);
  }
  // Of a plaintext tree: its regular files, as they were listed.
  [[nodiscard]] virtual std::vector<const Entry*> plain_files(const WorkList& /*work*/) const { return {}; }
  // Of a pipe that has ended, in a job that lists checksums: the SHA-256 of all that it gave.
  [[nodiscard]] virtual std::string checksum() const { return ""; }
};

enum class InputKind {
  file,
  parts,
  pipe,
  tree,
  tree_to_pack,  // a tree that is read as one tar
  pack,          // an encrypted tar that is read as a tree
};

// Whether each file is a work item of its own.
constexpr bool has_many_items(InputKind kind) { return kind == InputKind::tree || kind == InputKind::pack; }

// On rank 0: what lies under the input's path.
InputKind find_input_kind(const JobSpec& spec);
std::unique_ptr<Input> make_input(InputKind kind, const JobSpec& spec, const Supervisor& supervisor);

std::unique_ptr<Input> make_pipe_input(const JobSpec& spec, const Supervisor& supervisor);
std::unique_ptr<Input> make_encrypted_tree_input(const JobSpec& spec);
std::unique_ptr<Input> make_packing_input(const JobSpec& spec);
std::unique_ptr<Input> make_pack_input(const JobSpec& spec);

// Throws if it does not, with a hint if its parts do.
void check_encrypted_input_exists(const Path& path);

// Starts the list of an input that is one message. `start` holds the input's first bytes: as many as a header
// has, where there are that many.
WorkList list_single_message(const std::string& name, Direction direction, const Format& format,
                             const std::string& start);
void warn_if_encrypted_already(std::string_view name, std::string_view start, const Format& format,
                               Console& console);

}  // namespace aes_cluster
