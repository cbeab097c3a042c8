#include <fmt/core.h>

#include "cli/summary.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace aes_cluster {
namespace {

std::uint64_t free_space(const Path& output) {
  std::error_code fault;
  const std::uintmax_t available = std::filesystem::space(folder_of(output), fault).available;
  if (fault) throw file_error(output.native(), "create it", fault.value());
  return available;
}

Json as_json(const std::vector<TreeChange>& changes) {
  Json array = Json::array();
  for (const TreeChange& change : changes)
    set_path(array.emplace_back(Json{{"action", name_of(change.kind)}}), "path", change.path);
  return array;
}

}  // namespace

Preview preview_of(const JobSpec& spec, const JobResult& result, int ranks, Console& console) {
  const bool writes = spec.output.has_name();
  const std::string output = spec.output.target();
  const std::uint64_t needed = writes ? result.space : 0;
  const std::uint64_t available = writes ? free_space(spec.output.working_name()) : 0;
  const bool compresses = spec.compression.wanted;
  if (needed > available)
    console.warn(fmt::format("warning: {}: there is not enough space{}", output,
                             compresses ? ", unless the data shrinks" : ""));

  std::string text;
  for (const TreeChange& change : result.changes)
    text += fmt::format("{}: {}\n", name_of(change.kind), printable(change.path));
  text += fmt::format(
      "would {} {}{}{}\nranks {}, io {}\nfiles {}, folders {}, links {}\nplaintext: {} ({} bytes)\n",
      name_of(spec.operation), printable(spec.input.path.native()), output.empty() ? "" : " to ",
      printable(output), ranks_text(result, ranks), name_of(result.transport), result.files, result.folders,
      result.links, show_size(result.bytes), result.bytes);
  if (writes)
    text += fmt::format("space needed: {} ({} bytes){}; available: {}\n", show_size(needed), needed,
                        compresses ? " if nothing shrinks" : "", show_size(available));

  Json object{{"dry_run", true},
              {"command", name_of(spec.operation)},
              {"input", spec.input.path.native()},
              {"output", output},
              {"io", name_of(result.transport)},
              {"ranks", ranks},
              {"working_ranks", result.working_ranks},
              {"files", result.files},
              {"folders", result.folders},
              {"links", result.links},
              {"bytes", result.bytes},
              {"output_bytes", result.output_bytes},
              {"space_needed", needed},
              {"space_available", available}};
  if (spec.output.updates) object["changes"] = as_json(result.changes);
  return {std::move(text), std::move(object)};
}

}  // namespace aes_cluster
