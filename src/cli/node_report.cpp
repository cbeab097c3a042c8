#include "cli/node_report.hpp"

#include <fmt/core.h>
#include "core/hints.hpp"

namespace aes_cluster {
namespace {

// Calls `visit` with the members that a Serializer takes as they are.
template <class Report, class Visit>
void visit_plain_members(Report& node, Visit& visit) {
  auto& result = node.result;
  const auto each = [&](auto&... members) { (visit(members), ...); };
  each(node.host, node.input, node.output, node.ran_to_its_end, node.preview.text, result.transport,
       result.working_ranks, result.files, result.bytes, result.backend, result.device, result.tuning,
       result.fragment_bytes, result.key_fingerprint, result.key_bits, result.recipients,
       result.resumed_bytes, result.compressed_bytes, result.envelope, result.failures, result.changes,
       result.damage, node.lines);
}

std::string serialize_report(const NodeReport& node) {
  Serializer out;
  visit_plain_members(node, out);
  out.add(json_text(node.preview.json), node.error.has_value());
  if (node.error) out(*node.error);
  return out.take();
}

NodeReport deserialize_report(const std::string& bytes) {
  Deserializer in(bytes);
  NodeReport node;
  visit_plain_members(node, in);

  node.preview.json = Json::parse(in.next<std::string>());
  if (in.next<bool>()) node.error = in.next<Error>();
  return node;
}

Error on_node(const NodeReport& node, const Error& error) {
  return {fmt::format("{}: {}", node.host, error.what()), error.details()};
}

// The settings are those of the first node that has a result. It has no backend if none has.
JobResult total_of(const std::vector<NodeReport>& nodes, bool with_unfinished) {
  JobResult total;
  for (const NodeReport& node : nodes) {
    const JobResult& own = node.result;
    for (const Error& failure : own.failures) total.failures.push_back(on_node(node, failure));
    if (node.error && own.failures.empty()) total.failures.push_back(on_node(node, *node.error));
    if (!node.ran_to_its_end && !with_unfinished) continue;
    if (total.working_ranks == 0) {
      std::vector<Error> failures = std::move(total.failures);
      total = own;
      total.failures = std::move(failures);
      continue;
    }
    total.working_ranks += own.working_ranks;
    total.files += own.files;
    total.bytes += own.bytes;
    total.resumed_bytes += own.resumed_bytes;
    total.compressed_bytes += own.compressed_bytes;
    total.changes.insert(total.changes.end(), own.changes.begin(), own.changes.end());
    if (own.backend != total.backend) total.backend = "mixed";
  }
  total.envelope.clear();  // each node names its own
  return total;
}

// Takes the exit code, the kind and the hint of the worst node's failure.
std::optional<Error> sum_of_nodes(const std::vector<NodeReport>& nodes) {
  const NodeReport* worst = nullptr;
  std::size_t failed = 0;
  for (const NodeReport& node : nodes) {
    if (!node.error) continue;
    ++failed;
    if (worst == nullptr || node.error->code() > worst->error.value().code()) worst = &node;
  }
  if (worst == nullptr) return std::nullopt;
  return Error(fmt::format("{} of {} nodes did not finish; the exit code is that of {}", failed, nodes.size(),
                           worst->host),
               worst->error.value().details());
}

// The run ends with `last_hint`, so only another one is shown here.
void tell_of_node(const Invocation& call, const NodeReport& node, const std::string& last_hint) {
  Console& console = call.console;
  for (const Console::Line& line : node.lines) {
    const std::string text = fmt::format("{}: {}", node.host, line.text);
    line.is_finding ? console.list(text) : line.is_warning ? console.warn(text) : console.tell(text);
  }
  if (!node.result.envelope.empty())
    console.note(fmt::format("{}: {}", node.host, envelope_note(node.result)));
  if (node.error) {
    console.tell(on_node(node, *node.error).what());
    if (const std::string hint = hint_to_show(*node.error); !hint.empty() && hint != last_hint)
      console.tell(fmt::format("{}: hint: {}", node.host, hint));
  }
  if (!node.preview.text.empty() && !call.arguments.has("json"))
    console.print(fmt::format("{}:\n{}", node.host, node.preview.text));
}

Json json_of(const NodeReport& node, const JobSpec& spec) {
  const JobResult& result = node.result;
  Json object = node.preview.json.is_object() ? node.preview.json : Json::object();
  object["node"] = node.host;
  object["input"] = node.input;
  object["output"] = node.output;
  object["exit_code"] = static_cast<int>(node.error ? node.error->code() : ExitCode::done);
  object["files"] = node.ran_to_its_end ? result.files : 0;
  object["bytes"] = node.ran_to_its_end ? result.bytes : 0;
  if (node.preview.json.is_object()) return object;
  add_damage(object, spec, result.damage);
  object["resumed_bytes"] = result.resumed_bytes;
  object["key_fingerprint"] = result.key_fingerprint;
  object["envelope"] = result.envelope.empty() ? Json() : Json(result.envelope.native());
  return object;
}

}  // namespace

void show_node_reports(const Invocation& call, JobLog& log, const NodeReport& own) {
  const JobSpec& spec = log.job().spec;
  Communicator& world = call.team.communicator();
  const std::vector<std::string> gathered = world.gather(world.leads_host() ? serialize_report(own) : "");
  const Gathered ranks = log.gather(own.result);
  call.team.lead([&] {
    std::vector<NodeReport> nodes;
    for (const std::string& bytes : gathered) {
      if (!bytes.empty()) nodes.push_back(deserialize_report(bytes));
    }
    const std::optional<Error> error = sum_of_nodes(nodes);
    for (const NodeReport& node : nodes) tell_of_node(call, node, error ? hint_to_show(*error) : "");
    const JobResult total = total_of(nodes, /*with_unfinished=*/false);
    Json object = Json::object();
    if (spec.output.dry_run) {
      object = {{"dry_run", true}, {"files", total.files}, {"bytes", total.bytes}};
    } else {
      // The summary counts the nodes that ran to their end, and the log all that began.
      const JobResult begun = total_of(nodes, /*with_unfinished=*/true);
      const Path written =
          error && begun.working_ranks != 0 ? log.write_unfinished(begun, ranks, *error) : "";
      if (total.working_ranks != 0) object = summarise(call, log, total, ranks, error);
      if (!written.empty()) object["timings"] = written.native();
    }
    for (const NodeReport& node : nodes) object["nodes"].push_back(json_of(node, spec));
    if (call.arguments.has("json")) print_json(object, error, total.failures);
    if (error) throw Error(*error);
  });
}

}  // namespace aes_cluster
