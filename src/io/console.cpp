#include "io/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "core/hints.hpp"
#include "core/text.hpp"
#include "core/trace.hpp"
#include "core/units.hpp"
#include "io/file.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t bar_period_ns = 200'000'000;
constexpr std::uint64_t first_line_ns = 5'000'000'000;
constexpr std::uint64_t longest_line_period_ns = 60'000'000'000;
constexpr std::size_t bar_width = 16;

std::string clock_time(double seconds) {
  const auto whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Console::Console(bool speaks) : speaks_(speaks), terminal_(isatty(STDERR_FILENO) != 0) {}

void Console::emit(std::string_view text, bool stays) {
  if (!speaks_) return;
  const std::string line =
      fmt::format("{}{}{}", bar_shown_ ? "\r\x1b[K" : "", printable(text), stays ? "\n" : "");
  bar_shown_ = !stays;
  // A log that cannot be written is no reason to fail a job, and there is nowhere to say so.
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

void Console::note(std::string_view text) {
  if (!quiet_) tell(text);
}

void Console::warn(std::string_view text) {
  if (held_) return held_->push_back({false, std::string(text), true});
  if (witness_) witness_(text);
  tell(text);
}

void Console::tell(std::string_view text) {
  if (held_) return held_->push_back({false, std::string(text)});
  listener_ ? listener_(text) : emit(fmt::format("aes_cluster: {}", text));
}

void Console::report(const Error& error) {
  tell(error.what());
  if (const std::string hint = hint_to_show(error); !hint.empty()) tell("hint: " + hint);
}

void Console::list(std::string_view line) {
  held_ ? held_->push_back({true, std::string(line)}) : emit(line);
}

std::vector<Console::Line> Console::release_lines() {
  return std::exchange(held_, std::nullopt).value_or(std::vector<Line>());
}

void Console::begin_progress(std::string label, std::uint64_t total) {
  label_ = std::move(label);
  total_ = total;
  began_ns_ = now_ns();
  next_ns_ = terminal_ ? bar_period_ns : first_line_ns;
}

void Console::show_progress(std::uint64_t done) {
  const std::uint64_t elapsed_ns = now_ns() - began_ns_;
  if (quiet_ || elapsed_ns < next_ns_) return;
  next_ns_ = elapsed_ns + (terminal_ ? bar_period_ns : std::min(elapsed_ns, longest_line_period_ns));

  const double seconds = to_seconds(elapsed_ns);
  std::string text = fmt::format("{}, {}", show_size(done), show_rate(done, seconds));
  if (total_ != unbounded && done != 0) {
    const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total_));
    const std::string filled(static_cast<std::size_t>(share * bar_width), '#');
    text = fmt::format("{}{:.0f}% {}, {} left", terminal_ ? fmt::format("[{:<{}}] ", filled, bar_width) : "",
                       100 * share, text, clock_time(seconds / share - seconds));
  }
  emit(fmt::format("{}{} {}", terminal_ ? "" : "aes_cluster: ", label_, text), !terminal_);
}

void Console::print(std::string_view text) const {
  if (speaks_) File::duplicate(STDOUT_FILENO, "standard output").write_next(bytes_of(text));
}

}  // namespace aes_cluster
