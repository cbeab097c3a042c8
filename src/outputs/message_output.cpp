#include <fmt/core.h>

#include "outputs/output.hpp"

namespace aes_cluster {
namespace {

// Publishes one file, or a folder of parts.
class MessagePublisher final : public Publisher {
 public:
  MessagePublisher(Claim& claim, std::shared_ptr<MessageWriter> writer, const WorkList& work,
                   const OutputKey& key)
      : claim_(claim), writer_(std::move(writer)), work_(work), key_(key) {}

  std::vector<TreeChange> publish(const Outcome& outcome) override {
    const OutputPlace& place = claim_.place();
    const std::optional<Error>& damage = outcome.damage;
    if (damage && !place.may_be_salvaged) throw Error(*damage);
    const Path target = damage ? place.spec.salvage_target() : place.spec.target();
    const std::uint64_t size = outcome.output_bytes;
    if (outcome.came_from_a_pipe && outcome.layout.input_bytes == 0)
      check_empty_pipe_replaces_no_data(target, size);

    claim_.publish(*writer_, {target, work_.entry(0).data, size, work_.metadata, key_.envelope,
                              outcome.came_from_a_pipe, work_.entry(0).coding});
    if (!damage) return {};
    throw damage->with_hint(
        fmt::format("what could be recovered is in {}, with zeros for any damaged range{}", target.native(),
                    damage->kind() == ErrorKind::truncated ? "; it lacks the end that was cut off" : ""));
  }

 private:
  // A pipe is empty when the command that writes to it has failed, and we cannot see that command's exit
  // code.
  void check_empty_pipe_replaces_no_data(const Path& target, std::uint64_t size) const {
    const auto old = status_of(target);
    if (!old || size_of(*old) == 0) return;
    if (size_of(*old) == size && key_.format->recognises(identify(target).first_header().bytes)) return;
    throw Error(ErrorKind::exists, target.native(),
                fmt::format("was not replaced: it has data, and {} was empty", work_.name),
                "check the command that writes to the pipe; if it should be empty, remove the file first");
  }

  Claim& claim_;
  std::shared_ptr<MessageWriter> writer_;
  const WorkList& work_;
  const OutputKey& key_;
};

}  // namespace

Output make_message_output(Claim& claim, bool is_resumed, const WorkList& work, const OutputKey& key,
                           std::uint64_t size, const MessageWriter::FileCreator& create_file) {
  const PartialOutput partial = claim.partial(size);
  const auto writer = std::make_shared<MessageWriter>(partial);
  is_resumed ? writer->reopen() : writer->create(create_file);
  return {writer, std::make_shared<MessagePublisher>(claim, writer, work, key), partial};
}

}  // namespace aes_cluster
