#pragma once

#include "archive/location.hpp"
#include "envelope/claim.hpp"
#include "tree/published_tree.hpp"

namespace aes_cluster {

// What a job has come to, once all its items are done.
struct Outcome {
  std::optional<Error> damage;     // of a single message
  Plan layout;                     // likewise
  std::uint64_t output_bytes = 0;  // likewise, with the header
  bool came_from_a_pipe = false;
  std::function<void()> save_checkpoint;
};

// What rank 0 does with an output besides writing its bytes. This base class has nothing to publish.
class Publisher {
 public:
  virtual ~Publisher() = default;

  // An earlier job's work on an item failed its proof with `error`. This starts the item again, or fails it.
  virtual void restart(std::uint64_t /*index*/, const Error& error) { throw error; }
  // Gives the output its name, and returns what an update has changed. If a single message was damaged, this
  // saves what it can and throws the damage.
  virtual std::vector<TreeChange> publish(const Outcome& outcome) {
    if (outcome.damage) throw Error(*outcome.damage);
    return {};
  }
};

// Where a job's results go. One object may play both parts.
struct Output {
  std::shared_ptr<Destination> destination = std::make_shared<Destination>();
  std::shared_ptr<Publisher> publisher = std::make_shared<Publisher>();
  PartialOutput partial{};  // if it is on a disk
};

// The folder that verify --against names.
struct OriginalTree {
  Path path;
  bool follows_links = false;
  bool contents_only = false;  // what else a pack keeps is not compared
};

// Rank 0 makes an output with one of these. Each argument must outlive it.

// What a stopped job wrote is there already if `is_resumed`. `size` is unbounded if only the end will tell.
Output make_message_output(Claim& claim, bool is_resumed, const WorkList& work, const OutputKey& key,
                           std::uint64_t size, const MessageWriter::FileCreator& create_file);
Output make_tree_output(Claim& claim, bool is_resumed, WorkList& work, const OutputKey& key, TreePlan plan,
                        Console& console);
Output make_stream_output(const OutputPlace& place, const WorkList& work, const OutputKey& key,
                          const Plan& layout, Console& console);
// These are for verify --against: the plaintext is compared with the original, and nothing is written. The
// last may examine each file at once, and not only when its turn comes.
Output make_file_comparison(const WorkList& work, const Path& original);
Output make_pipe_comparison(const WorkList& work, const Location& original);
Output make_tree_comparison(WorkList& work, const OriginalTree& original, bool examines_files,
                            Console& console);

// For the other ranks: null if what they find is not what rank 0 has described.
std::shared_ptr<Destination> join_file_comparison(const WorkList& work, const Path& original,
                                                  const std::string& description);
std::shared_ptr<Destination> join_tree_comparison(const WorkList& work, const OriginalTree& original,
                                                  const std::string& description);

}  // namespace aes_cluster
