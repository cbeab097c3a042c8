#include "io/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <mutex>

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
constexpr std::uint64_t first_activity_ns = 1'000'000'000;
constexpr std::size_t bar_width = 16;
// How many messages are shown of those with one cause, and of the failures of one kind.
constexpr std::uint64_t most_with_one_cause = 10;
constexpr std::uint64_t most_of_one_kind = 30;

// It guards the line of a bar, and the activity. There is one standard error, whatever the number of
// consoles.
std::recursive_mutex& screen_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

// What follows a message's path, without the numbers in which one file differs from the next.
std::string cause_in(std::string_view message) {
  const std::size_t colon = message.rfind(": ");
  std::string cause(colon == std::string_view::npos ? message : message.substr(colon + 2));
  std::erase_if(cause, [](char letter) { return letter >= '0' && letter <= '9'; });
  return cause;
}

std::string clock_time(double seconds) {
  const auto whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Console::Console(bool speaks) : speaks_(speaks), terminal_(isatty(STDERR_FILENO) != 0) {}

void Console::emit(std::string_view text, bool stays) {
  if (!speaks_) return;
  const std::lock_guard lock(screen_mutex());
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
  const std::lock_guard lock(screen_mutex());
  if (!warning_counts_ || ++(*warning_counts_)[cause_in(text)] <= most_with_one_cause) tell(text);
}

void Console::end_warnings() {
  const std::lock_guard lock(screen_mutex());
  for (const auto& [kind, count] : std::exchange(finding_counts_, {})) {
    if (count <= most_of_one_kind) continue;
    tell(fmt::format("{} more lines of '{}' are not shown on a terminal; --json or 2>FILE gets them all",
                     count - most_of_one_kind, kind));
  }
  if (!warning_counts_) return;
  for (const auto& [cause, count] : std::exchange(*warning_counts_, {})) {
    if (count <= most_with_one_cause) continue;
    tell(fmt::format("warning: {} more with the same cause are not shown, and --json lists them: {}",
                     count - most_with_one_cause, cause));
  }
}

void Console::tell_failures(const std::vector<Error>& failures) {
  struct Kind {
    std::map<std::string, std::uint64_t> causes;
    std::uint64_t shown = 0;
    std::uint64_t left_out = 0;
    const Error* last = nullptr;
  };
  std::map<std::pair<ErrorKind, int>, Kind> kinds;
  for (const Error& failure : failures) {
    Kind& kind = kinds[{failure.kind(), failure.system_cause()}];
    const bool is_shown =
        ++kind.causes[cause_in(failure.what())] <= most_with_one_cause && kind.shown < most_of_one_kind;
    if (is_shown) tell(failure.what());
    ++(is_shown ? kind.shown : kind.left_out);
    if (!is_shown) kind.last = &failure;
  }
  for (const auto& [name, kind] : kinds) {
    if (kind.last == nullptr) continue;
    const std::string others =
        kind.left_out == 1 ? ""
                           : fmt::format(" (and {} more like it, which --json lists)", kind.left_out - 1);
    tell(kind.last->what() + others);
  }
}

void Console::tell(std::string_view text) {
  if (held_) return held_->push_back({false, std::string(text)});
  listener_ ? listener_(text) : emit(fmt::format("aes_cluster: {}", text));
}

void Console::report(const Error& error) {
  end_warnings();
  tell(error.what());
  if (const std::string hint = hint_to_show(error); !hint.empty()) tell("hint: " + hint);
}

void Console::list(std::string_view line) {
  if (held_) return held_->push_back({true, std::string(line)});
  const std::lock_guard lock(screen_mutex());
  if (!terminal_ || ++finding_counts_[std::string(line.substr(0, line.find(':')))] <= most_of_one_kind)
    emit(line);
}

std::vector<Console::Line> Console::release_lines() {
  return std::exchange(held_, std::nullopt).value_or(std::vector<Line>());
}

Console::Clock Console::start_clock(std::string label, std::uint64_t first_bar_ns) const {
  return {std::move(label), now_ns(), terminal_ ? first_bar_ns : first_line_ns};
}

std::optional<double> Console::seconds_if_due(Clock& clock) const {
  const std::uint64_t elapsed_ns = now_ns() - clock.began_ns;
  if (quiet_ || elapsed_ns < clock.next_ns) return std::nullopt;
  clock.next_ns = elapsed_ns + (terminal_ ? bar_period_ns : std::min(elapsed_ns, longest_line_period_ns));
  return to_seconds(elapsed_ns);
}

void Console::show(const Clock& clock, std::string_view text) {
  emit(fmt::format("{}{} {}", terminal_ ? "" : "aes_cluster: ", clock.label, text), !terminal_);
}

void Console::begin_progress(std::string label, std::uint64_t total) {
  progress_ = start_clock(std::move(label), bar_period_ns);
  total_ = total;
}

void Console::show_progress(std::uint64_t done) {
  const std::optional<double> seconds = seconds_if_due(progress_);
  if (!seconds) return;
  std::string text = fmt::format("{}, {}", show_size(done), show_rate(done, *seconds));
  if (total_ != unbounded && done != 0) {
    const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total_));
    const std::string filled(static_cast<std::size_t>(share * bar_width), '#');
    text = fmt::format("{}{:.0f}% {}, {}", terminal_ ? fmt::format("[{:<{}}] ", filled, bar_width) : "",
                       std::floor(100 * share), text,
                       done < total_ ? clock_time(*seconds / share - *seconds) + " left" : "finishing");
  }
  show(progress_, text);
}

Console::Activity::Activity(Console& console, std::string label) : console_(console) {
  const std::lock_guard lock(screen_mutex());
  console_.activity_ = console_.start_clock(std::move(label), first_activity_ns);
}

// The line is cleared, since a prompt or a table on standard output may come next.
Console::Activity::~Activity() {
  const std::lock_guard lock(screen_mutex());
  console_.activity_.reset();
  if (std::exchange(console_.bar_shown_, false)) static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

void Console::show_activity() {
  const std::lock_guard lock(screen_mutex());
  if (!activity_) return;
  if (const std::optional<double> seconds = seconds_if_due(*activity_))
    show(*activity_, fmt::format("({} so far)", clock_time(*seconds)));
}

void Console::print(std::string_view text) const {
  if (speaks_) File::duplicate(STDOUT_FILENO, "standard output").write_next(bytes_of(text));
}

}  // namespace aes_cluster
