#include <fmt/format.h>

#include <algorithm>

#include "bench/bench.hpp"
#include "bench/leaks.hpp"
#include "bench/repeats.hpp"
#include "bench/tuner.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace aes_cluster {
namespace {

using Line = std::vector<std::string>;

// Shows about three significant figures.
std::string show(double rate) {
  return fmt::format("{:.{}f}", rate, rate >= 100 ? 0 : rate >= 10 ? 1 : rate >= 0.1 ? 2 : 4);
}

std::string show_median(const BenchRow& row) { return show(bench::rates_of(row).median); }

// `sides` has '<' or '>' for each column.
std::string aligned(const std::vector<Line>& lines, std::string_view sides) {
  std::vector<std::size_t> widths(sides.size());
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < sides.size(); ++i) widths[i] = std::max(widths[i], line.at(i).size());
  }
  std::string text;
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < sides.size(); ++i) {
      text += sides[i] == '>' ? fmt::format("{:>{}}  ", line[i], widths[i])
                              : fmt::format("{:<{}}  ", line[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string rate_lines(const std::vector<BenchRow>& rows) {
  std::vector<Line> lines{{"group", "case", "", "size", "GB/s", "spread", "cores", "share"}};
  for (const BenchRow& row : rows) {
    const bench::Rates rates = bench::rates_of(row);
    lines.push_back({row.group, row.name, row.variant, show_size(row.bytes), show(rates.median),
                     fmt::format("{} - {}", show(rates.lowest), show(rates.highest)),
                     row.cores > 0 ? fmt::format("{:.2f}", row.cores) : "",
                     row.ceiling.empty() ? "" : fmt::format("{:.1f}% of {}", 100 * row.share, row.ceiling)});
  }
  return fmt::format("\n{}\nMedians of {} over random data. GB/s is 10^9 payload bytes a second.\n",
                     aligned(lines, "<<<>>>><"), counted(rows.front().seconds.size(), "run"));
}

std::string leak_lines(const std::vector<LeakRow>& rows) {
  std::vector<Line> lines{{"kernel", "part", "fixed", "random", "least", "most", "t", ""}};
  for (const LeakRow& row : rows) {
    lines.push_back({row.kernel, row.name, fmt::format("{:.1f}", row.fixed_cycles),
                     fmt::format("{:.1f}", row.random_cycles), std::to_string(row.min_cycles),
                     std::to_string(row.max_cycles), fmt::format("{:.1f}", row.t),
                     row.leaks ? "LEAKS" : "no leak found"});
  }
  return fmt::format(
      "\n{}\nCycles of one warp, over {} keys by {} inputs. A kernel leaks where |t| is above {}.\n",
      aligned(lines, "<<>>>>><"), bench::leak_keys, bench::leak_inputs, bench::leak_threshold);
}

std::string note_lines(const std::vector<std::string>& left_out) {
  std::string text;
  for (const std::string& note : left_out) text += fmt::format("Left out: {}\n", printable(note));
  return text;
}

std::string heading(const Attributes& settings) {
  std::string text;
  for (const char* name :
       {"host", "cpu", "gpu", "cuda_version", "openssl_version", "directory", "file_system"}) {
    const auto setting = settings.find(name);
    if (setting == settings.end()) continue;
    text += fmt::format("{}: {}\n", name, printable(std::get<std::string>(setting->second)));
  }
  return text;
}

}  // namespace

std::string bench_table(const BenchReport& report) {
  std::string text = heading(report.settings);
  if (!report.rows.empty()) text += rate_lines(report.rows);
  if (!report.leaks.empty()) text += leak_lines(report.leaks);
  return text + note_lines(report.left_out);
}

std::string tune_table(const TuneReport& report) {
  std::vector<Line> lines{{"size", "best in GPU memory", "GB/s", "best with transfers", "GB/s"}};
  for (const auto& [alone, with_transfers] : report.best) {
    lines.push_back({show_size(alone.bytes), alone.variant, show_median(alone), with_transfers.variant,
                     show_median(with_transfers)});
  }
  return fmt::format("{}\n{}\n{}, from {}. No file was read or written in them.\n{}",
                     heading(report.trials.settings), aligned(lines, "><><>"), report.best.front().alone.name,
                     counted(report.trials.rows.size(), "trial"), note_lines(report.trials.left_out));
}

}  // namespace aes_cluster
