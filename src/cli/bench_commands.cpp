#include "bench/groups.hpp"
#include "bench/storage.hpp"
#include "bench/tuner.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/json_answer.hpp"
#include "cli/provenance.hpp"
#include "core/host.hpp"
#include "core/stop.hpp"
#include "envelope/key_holder.hpp"
#include "io/publish.hpp"
#include "job/protection.hpp"

namespace aes_cluster {
namespace {

// What `read` makes of each item of "a,b,c", given as if it were the option's whole value.
template <class Read>
auto list_of(const Arguments& arguments, const std::string& name, const Read& read) {
  std::vector<decltype(read(arguments))> items;
  if (!arguments.has(name)) return items;
  std::string text = arguments.text(name);
  std::erase(text, ' ');
  if (text.empty()) arguments.refuse(name, "the list is empty", "is a shell variable unset?");
  Arguments single = arguments;
  for (std::size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
    end = std::min(text.find(',', begin), text.size());
    single.values[name].texts = {text.substr(begin, end - begin)};
    items.push_back(read(single));
  }
  return items;
}

BenchSettings bench_settings(const Arguments& arguments) {
  BenchSettings settings;
  settings.sizes = list_of(arguments, "size", [](const Arguments& one) { return one.size("size"); });
  settings.kernels =
      list_of(arguments, "kernel", [](const Arguments& one) { return kernel_option(one, "all"); });
  if (std::ranges::count(settings.kernels, "all") != 0) settings.kernels.clear();
  settings.groups =
      list_of(arguments, "only", [](const Arguments& one) { return lower_case(one.text("only")); });
  settings.block_threads = list_of(arguments, "block-threads", block_threads_option);
  settings.multiprocessors = list_of(arguments, "multiprocessors",
                                     [](const Arguments& one) { return one.count("multiprocessors", 4096); });
  settings.threads = arguments.count("threads", most_threads);
  settings.streams = arguments.count("streams", most_threads);
  settings.fragment_size = arguments.size("fragment-size");
  settings.key_bits = arguments.count("bits", 448);
  if (arguments.has("repeats")) settings.repeats = arguments.count("repeats", 1000);
  if (arguments.has("directory")) settings.directory = arguments.path("directory");
  if (arguments.has("cipher"))
    settings.mode = mode_of(arguments.choice<RawCipher>("cipher"), Direction::encrypt);
  if (arguments.has("host-memory")) settings.host_memory = arguments.choice<HostMemory>("host-memory");
  if (arguments.has("stream-order")) settings.stream_order = arguments.choice<StreamOrder>("stream-order");
  return settings;
}

BenchSettings tune_settings(const Arguments& arguments) {
  BenchSettings settings = bench_settings(arguments);
  if (arguments.choice<FormatKind>("format") == FormatKind::raw) {
    settings.mode = settings.mode.value_or(Mode::ctr);
  } else if (arguments.has("cipher")) {
    arguments.refuse("cipher", "works only with --format raw", "drop it, or add --format raw");
  }
  return settings;
}

// A measurement never looks for a request to stop, so one that came during the start must be honoured here.
void let_signals_end_the_measurement() {
  stop_at_once_on_signals();
  if (stop_requested()) throw Error(ExitCode::stopped, "stopped by a signal");
}

// The results took long to measure, so they are shown even if they cannot be saved.
void show_and_save(const Invocation& call, const BenchReport& report, const std::string& table,
                   const std::function<void()>& save) {
  const bool json = call.arguments.has("json");
  if (!json) call.console.print(table);
  try {
    save();
  } catch (const Error& error) {
    if (json) print_json(Json::parse(bench_json(report)), error);
    throw;
  }
  if (json) print_json(Json::parse(bench_json(report)));
}

}  // namespace

void bench_command(const Invocation& call) {
  const Arguments& arguments = call.arguments;
  BenchSettings settings;
  JobSpec files;
  call.team.together([&] {
    settings = with_groups_for(bench_settings(arguments), call.team.size());
    if (!call.team.leads()) return;
    files.timing_log = arguments.has("no-timings") ? "" : arguments.path("timings");
    files.config = arguments.path("config");
    files.output.force = arguments.has("force");
    check_reports(files, protected_settings(files));
    bench::validate(settings, {});
  });
  BenchReport storage = call.console.during("measuring the storage", [&] {
    return measure_storage(settings, call.team, /*required=*/arguments.has("only"));
  });
  call.team.lead([&] {
    let_signals_end_the_measurement();
    storage.settings.merge(provenance_of(arguments, call.team.communicator().start_ns()));
    const BenchReport report =
        call.console.during("measuring", [&] { return run_bench(settings, {}, storage); });
    show_and_save(call, report, bench_table(report), [&] {
      if (!files.timing_log.empty())
        write_whole(files.timing_log, bench_image(report), call.public_mode, {.replace = files.output.force});
    });
  });
}

void tune_command(const Invocation& call) {
  const Arguments& arguments = call.arguments;
  call.team.lead([&] {
    const BenchSettings settings = tune_settings(arguments);
    const Path output = arguments.path("output");
    const bool force = arguments.has("force"), to_file = !output.empty() && !is_standard(output);
    if (is_standard(output))
      arguments.refuse_any({"json"}, "cannot share standard output with --output -", "drop one of them");
    if (to_file) {
      protected_keys({}, {}).check(output);
      check_vacant(output, force);
    }
    let_signals_end_the_measurement();
    const TuneReport report = call.console.during("tuning", [&] { return run_tuner(settings); });
    const std::string config = tuned_config(report);
    if (is_standard(output)) return call.console.print(config);
    show_and_save(call, report.trials, tune_table(report) + "\n" + config, [&] {
      if (to_file) write_whole(output, bytes_of(config), call.public_mode, {.replace = force});
    });
  });
}

}  // namespace aes_cluster
