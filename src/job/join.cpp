// How the other ranks join a job that rank 0 has set up.

#include "job/prepared_job.hpp"
#include "tree/partial_tree.hpp"

namespace aes_cluster {
namespace {

// Null if this rank has something else under the output's name. Only rank 0 touches a pipe.
std::shared_ptr<Destination> join_destination(const PreparedJob& job, const std::string& description) {
  const Path& original = job.spec.input.against;
  const OutputKind kind = job.kinds.output;
  if (kind == OutputKind::original_file) return join_file_comparison(job.work, original, description);
  if (kind == OutputKind::original_tree)
    return join_tree_comparison(job.work, {original, job.spec.input.follows_links}, description);
  if (job.spec.output.dry_run || !job.traits.stored) return std::make_shared<Destination>();
  const PartialOutput& partial = job.output.partial;
  if (!link_status_of(partial.path)) return nullptr;
  if (kind == OutputKind::tree) return std::make_shared<PartialTree>(partial, job.work);
  return std::make_shared<MessageWriter>(partial);
}

// Names a file that this rank does not share with rank 0, if there is one.
std::optional<std::string> join_files(PreparedJob& job, const std::string& input, const std::string& output) {
  std::string trying = job.spec.input.path;
  try {
    if (!job.input->join(input)) return trying;
    trying = job.spec.output.path.empty() ? job.spec.input.against : job.spec.output.target();
    std::shared_ptr<Destination> destination = join_destination(job, output);
    if (!destination) return trying;
    job.output.destination = std::move(destination);
    return std::nullopt;
  } catch (const Error&) {
    return trying;  // rank 0 could open it, so what lies here is something else
  }
}

// `header` is that of the only message that the key is needed for, or else empty. Keys do not go through a
// Serializer, whose memory is not wiped.
void share_key(JobKey& key, const FormatSpec& format, std::string header, Team& team) {
  team.share(header);
  if (header.empty()) {
    team.communicator().broadcast(object_bytes(key.key));
    if (!team.leads()) key.format = make_format(format, key.key);
    return;
  }
  Message message = team.leads() ? key.format->join(header, Direction::decrypt, "") : Message();
  team.communicator().broadcast(object_bytes(message.plan.cipher));
  team.share(message.coding);
  if (!team.leads()) key.format = make_one_message(header, message.plan.cipher, message.coding);
}

}  // namespace

TransportChoice join(PreparedJob& job, Team& team) {
  std::string input;
  std::string output;
  Transport transport = job.spec.storage.transport;
  team.lead([&] {
    // Scatter deals out fragments whose sizes are known beforehand.
    if (transport == Transport::scatter && (job.spec.compression.wanted || job.items().expands_any()))
      transport = Transport::automatic;
    input = job.input->describe();
    output = job.output.destination->describe();
  });
  team.share(transport, job.kinds, job.traits, input, output, job.output.partial, job.work.shape,
             job.work.name);
  if (!team.leads()) job.make_input(team);

  const TransportNeeds needs{.one_rank = job.traits.is_sequential,
                             .striping = job.spec.storage.striping.chosen() && job.work.is_message() &&
                                         job.traits.part_units == unbounded};
  return choose_transport(transport, needs, team, [&] { return join_files(job, input, output); });
}

void share_keys_and_contents(PreparedJob& job, Team& team) {
  WorkList& work = job.work;
  team.share<Contents>(work);

  if (job.spec.operation != Operation::encrypt)
    share_key(job.keys.input, job.spec.keys.format, work.shape == Shape::encrypted_tree ? "" : work.header,
              team);
  if (writes_ciphertext(job.spec.operation))
    share_key(job.keys.output, job.spec.output_format(),
              team.leads() && work.is_message() ? work.entry(0).data : "", team);
}

}  // namespace aes_cluster
