#include "run/preview.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "core/units.hpp"
#include "run/output.hpp"
#include "run/report.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t disk_block_bytes = 4 * kib;

std::uint64_t free_space(const Path& output) {
  std::error_code fault;
  const std::uintmax_t available = std::filesystem::space(folder_of(output), fault).available;
  if (fault) throw file_error(output.native(), "create it", fault.value());
  return available;
}

}  // namespace

void Preview::add_file(std::uint64_t plaintext_size, std::uint64_t output_size) {
  ++files;
  bytes += plaintext_size;
  output_bytes += output_size;
  space += divide_up(output_size, disk_block_bytes) * disk_block_bytes;
}

void Preview::add_folder() {
  ++folders;
  space += disk_block_bytes;
}

void show_preview(const Job& job, const Preview& preview) {
  const Options& options = job.options;
  const bool writes = !options.output.empty() && !is_standard(options.output);
  const std::string output = options.output.empty() ? "" : target_of(options);
  const std::uint64_t needed = writes ? preview.space : 0;
  const std::uint64_t available = writes ? free_space(options.output) : 0;
  if (options.json) {
    const nlohmann::json json{{"dry_run", true},
                              {"command", name_of(options.operation)},
                              {"input", options.input.native()},
                              {"output", output},
                              {"io", name_of(preview.transport)},
                              {"ranks", job.team.size()},
                              {"files", preview.files},
                              {"folders", preview.folders},
                              {"links", preview.links},
                              {"bytes", preview.bytes},
                              {"output_bytes", preview.output_bytes},
                              {"space_needed", needed},
                              {"space_available", available}};
    job.console.print(json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
  } else {
    job.console.print(fmt::format(
        "would {} {}{}{}\nranks {}, io {}\nfiles {}, folders {}, links {}\nplaintext: {} ({} bytes)\n",
        name_of(options.operation), printable(options.input.native()), output.empty() ? "" : " to ",
        printable(output), job.team.size(), name_of(preview.transport), preview.files, preview.folders,
        preview.links, show_size(preview.bytes), preview.bytes));
    if (writes)
      job.console.print(fmt::format("space needed: {} ({} bytes); available: {}\n", show_size(needed), needed,
                                    show_size(available)));
  }
  if (needed > available) job.console.warn(fmt::format("warning: {}: there is not enough space", output));
  throw_failures(job, preview.failures);
}

}  // namespace aes_cluster
