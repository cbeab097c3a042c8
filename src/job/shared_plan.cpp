#include "job/shared_plan.hpp"

namespace aes_cluster {
namespace {

// Keys do not go through a Serializer, whose memory is not wiped.
void share_users_key(JobKey& key, const FormatSpec& format, Team& team) {
  team.communicator().broadcast(object_bytes(key.key));
  if (!team.leads()) key.format = make_format(format, key.key);
}

void share_key_of_message(JobKey& key, const FormatSpec& format, const std::string& header, Team& team) {
  if (format.kind == FormatKind::raw) return share_users_key(key, format, team);
  Cipher cipher = team.leads() ? key.format->join(header, Direction::decrypt, "").plan.cipher : Cipher();
  team.communicator().broadcast(object_bytes(cipher));
  if (!team.leads()) key.format = make_one_message(header, cipher);
}

void share_message(const SharedPlan& shared, Team& team) {
  WorkList& work = shared.work;
  std::string header = team.leads() ? work.entry(0).data : "";
  SingleMessage& message = team.leads() ? *work.single : work.single.emplace();
  Plan& plan = message.plan;
  team.share(header, message.is_pipe, plan.input_start, plan.output_start, plan.input_bytes, plan.padding,
             plan.window, work.old_headers);
  share_key_of_message(shared.key, shared.spec.output_format(), header, team);
  if (work.rekeys) share_key_of_message(shared.old_key, shared.spec.format, work.input_header(0), team);
  if (team.leads()) return;
  plan.cipher = shared.key.format->join(header, work.direction, work.name).plan.cipher;
  if (!work.rekeys) return;
  const Message old = shared.old_key.format->join(work.input_header(0), Direction::decrypt, work.name);
  plan.cipher = Cipher::resealing(old.plan.cipher, plan.cipher);
}

void share_pack(const SharedPlan& shared, Team& team) {
  WorkList& work = shared.work;
  OpenPack& pack = team.leads() ? *work.pack : work.pack.emplace();
  std::map<std::uint64_t, std::vector<Range>> extents;
  for (const auto& [index, each] : pack.layout.extents) extents.emplace(index, each.ranges());
  std::uint64_t size = pack.plan.input_size();
  team.share(work.manifest_header, size, pack.layout.members, extents, pack.first_names, pack.gives_owners);
  share_key_of_message(shared.key, shared.spec.format, work.manifest_header, team);
  if (team.leads()) return;
  for (auto& [index, ranges] : extents) pack.layout.extents.emplace(index, std::move(ranges));
  pack.plan = shared.key.format->join(work.manifest_header, Direction::decrypt, work.name).plan;
  set_input_size(pack.plan, size, work.name);
}

}  // namespace

void share_plan(const SharedPlan& plan, Team& team) {
  if (team.size() == 1) return;
  if (plan.kind == InputKind::pack) return share_pack(plan, team);
  if (plan.kind != InputKind::tree) return share_message(plan, team);
  if (plan.transport == Transport::scatter) return;  // each order brings its message's key
  share_users_key(plan.key, plan.spec.output_format(), team);
  if (plan.work.rekeys) share_users_key(plan.old_key, plan.spec.format, team);
}

}  // namespace aes_cluster
