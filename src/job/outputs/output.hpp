#pragma once

#include "io/stores.hpp"
#include "io/writers.hpp"
#include "job/inputs/input.hpp"
#include "job/key_chooser.hpp"

namespace aes_cluster {

// Why an item's output is opened.
enum class Access {
  create_whole,  // a small file, which is written in one piece and finished when it is closed
  create,
  write,      // it has been created already
  rewrite,    // a stopped job may have written here, and what it wrote must equal the new bytes
  compare,    // it must hold these bytes already
  read_back,  // the same, but read from the storage and not from this host's cache
};

struct WriteRequest {
  std::uint64_t index;
  Access access;
  const Stores& stores;
  DifferenceError mismatch;

  [[nodiscard]] bool only_reads() const { return access == Access::compare || access == Access::read_back; }
};

// What the runner has to know about an output.
struct OutputTraits {
  bool in_order = false;                 // one rank must write each item, from its start to its end
  bool stored = false;                   // what was written can be read back
  bool resumable = false;                // `checkpoint` can record it
  std::uint64_t part_units = unbounded;  // how many units go into each part
  std::uint64_t stripe_bytes = 0;        // as the user gave it, or 0
};

// What an output works with. The key, the envelope and the list are filled in between `claim` and `prepare`.
struct OutputContext {
  const JobSpec& spec;
  const JobKey& key;
  const NewEnvelope& envelope;
  WorkList& work;
  Console& console;
  // Creates a file with the user's stripe hints. It is empty unless MPI-IO is to do that.
  std::function<void(const Path& path, const std::string& name)> create_striped{};
};

// What --update does to an entry.
struct TreeChange {
  enum class Action : std::uint8_t {
    add,
    change,
    compare,  // only its contents can tell whether it has changed
    remove,
    keep,  // it has gone from the input, and stays in the tree
  };
  Action action;
  std::string path;
};

constexpr std::array<std::string_view, 5> names_of(TreeChange::Action /*kind*/) {
  return {"add", "change", "compare", "delete", "keep"};
}

// Where a job's results go: a file, parts, a stream, a tree or a comparison. Every rank has one. This base
// class drops the bytes, which is all that verify needs when it has no original.
class Output {
 public:
  virtual ~Output() = default;

  // Rank 0 calls these before the work, in this order.

  // Refuses an output that could not be published, and keeps other jobs away from it.
  virtual void claim(ProtectedPaths& /*paths*/) {}
  [[nodiscard]] virtual OutputTraits traits() const { return {}; }
  // Whether an earlier job has left work that --resume could go on with.
  [[nodiscard]] virtual bool has_unfinished_job() const { return false; }
  // Marks in the list what earlier jobs have done, and creates what the ranks will write to.
  virtual void prepare() {}
  // These work as they do for an Input.
  [[nodiscard]] virtual std::string describe() const { return ""; }
  virtual bool join(const std::string& /*description*/) { return true; }

  // Every rank calls this once the engines have started.
  virtual void begin_work() {}

  // Any rank that has claimed or joined the output may call these, from any thread.

  // Returns null if the bytes are not wanted.
  [[nodiscard]] virtual std::unique_ptr<Writer> open(const WriteRequest& /*request*/) { return nullptr; }
  // Opens what has been written of an encrypted item, so that it can be authenticated.
  [[nodiscard]] virtual std::unique_ptr<ItemReader> open_as_input(std::uint64_t /*index*/,
                                                                  const StoreMaker& /*maker*/) {
    throw std::logic_error("this output cannot be authenticated");
  }
  // Called on one rank, when all ranks have written and closed a large item.
  virtual void finish(std::uint64_t /*index*/) {}
  // Makes the items that this rank has finished durable.
  virtual void sync() {}
  [[nodiscard]] virtual std::string name_of(std::uint64_t /*index*/) const { return ""; }

  // Rank 0 calls these during and after the work.

  // Records what the list has as written, for --resume.
  virtual void checkpoint() {}
  // An earlier job's work on an item failed its proof with `error`. This starts the item again, or fails it.
  virtual void restart(std::uint64_t /*index*/, const Error& error) { throw error; }
  // The job has failed in a way that --resume cannot mend.
  virtual void discard() {}
  // Gives the output its name. If a single message was damaged, this saves what it can and throws `damage`.
  virtual void publish(const std::optional<Error>& damage) {
    if (damage) throw Error(*damage);
  }
  // After `publish`. Empty if the job has no recipients.
  [[nodiscard]] virtual Path envelope_path() const { return {}; }
  // After `publish`, in a job that lists checksums: the SHA-256 of what went by in a stream.
  [[nodiscard]] virtual std::string checksum() const { return ""; }
  // Under --update, before the work or after it.
  [[nodiscard]] virtual std::vector<TreeChange> changes() const { return {}; }
};

Error difference_error(std::string_view input, std::string_view original, std::uint64_t at);
// For --verify.
Error read_back_error(std::string_view output);

// Chooses among the kinds below, each of which has a source file of its own.
std::unique_ptr<Output> make_output(InputKind input, const OutputContext& context);

std::unique_ptr<Output> make_file_output(const OutputContext& context);
std::unique_ptr<Output> make_parts_output(const OutputContext& context);
std::unique_ptr<Output> make_stream_output(const OutputContext& context);
std::unique_ptr<Output> make_updated_tree_output(const OutputContext& context);
std::unique_ptr<Output> make_plain_tree_output(const OutputContext& context);
std::unique_ptr<Output> make_file_comparison(const OutputContext& context);
std::unique_ptr<Output> make_pipe_comparison(const OutputContext& context);
std::unique_ptr<Output> make_tree_comparison(const OutputContext& context);
// Takes the checksum of the plaintext of a pipe that is verified, on its way to `output`.
std::unique_ptr<Output> make_digesting_output(std::unique_ptr<Output> output);

}  // namespace aes_cluster
