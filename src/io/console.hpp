#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/error.hpp"

namespace aes_cluster {

// The program's one voice, on stderr. On every rank but 0 it is silent.
class Console {
 public:
  explicit Console(bool speaks);
  // For the library, which prints nothing: its warnings go to the listener.
  explicit Console(std::function<void(std::string_view)> listener)
      : speaks_(false), terminal_(false), quiet_(true), listener_(std::move(listener)) {}

  void set_quiet(bool quiet) { quiet_ = quiet; }

  // It gets each warning that is shown, as well.
  void copy_warnings_to(std::function<void(std::string_view)> witness) { witness_ = std::move(witness); }

  void note(std::string_view text);  // not under --quiet
  void tell(std::string_view text);  // a failure, or anything else that is no warning
  void warn(std::string_view text);
  void warn(const Error& harmless) { warn(std::string("warning: ") + harmless.what()); }
  void report(const Error& error);
  // Names a few failures of each kind, and counts the rest.
  void tell_failures(const std::vector<Error>& failures);
  // From now on, only a few warnings with one cause are shown. `end_warnings` counts those that were not.
  void limit_warnings() { warning_counts_.emplace(); }
  void end_warnings();
  // A finding, bare, for scripts to read. A terminal gets only the first few of each kind, and `end_warnings`
  // counts the rest.
  void list(std::string_view line);

  // Between these two, on any rank, those lines are kept and not shown.
  struct Line {
    bool is_finding = false;
    std::string text;
    bool is_warning = false;
    static auto fields(auto& self) { return std::tie(self.is_finding, self.text, self.is_warning); }
  };
  void hold_lines() { held_.emplace(); }
  std::vector<Line> release_lines();

  // A bar on a terminal, a line now and then in a log. `total` may be unbounded.
  void begin_progress(std::string label, std::uint64_t total);
  void show_progress(std::uint64_t done);

  // Does work that has no measure of its progress. Meanwhile, any thread may call `show_activity` now and
  // then, which says what is going on once that has taken a while. The work must not ask anything on the
  // terminal.
  template <class Work>
  auto during(std::string label, const Work& work) {
    const Activity activity(*this, std::move(label));
    return work();
  }
  void show_activity();

  // To stdout.
  void print(std::string_view text) const;

 private:
  // When to show something that goes on: often on a terminal, and ever more rarely in a log.
  struct Clock {
    std::string label{};
    std::uint64_t began_ns = 0;
    std::uint64_t next_ns = 0;
  };
  class Activity {
   public:
    Activity(Console& console, std::string label);
    Activity(const Activity&) = delete;
    Activity& operator=(const Activity&) = delete;
    ~Activity();

   private:
    Console& console_;
  };

  [[nodiscard]] Clock start_clock(std::string label, std::uint64_t first_bar_ns) const;
  // The seconds so far, if it is time to show them.
  std::optional<double> seconds_if_due(Clock& clock) const;
  void show(const Clock& clock, std::string_view text);
  void emit(std::string_view text, bool stays = true);

  bool speaks_;
  bool terminal_;
  bool quiet_ = false;
  std::function<void(std::string_view)> listener_;
  std::function<void(std::string_view)> witness_;
  std::optional<std::vector<Line>> held_;
  bool bar_shown_ = false;
  Clock progress_;
  std::uint64_t total_ = 0;
  std::optional<Clock> activity_;
  std::optional<std::map<std::string, std::uint64_t>> warning_counts_;  // by cause
  std::map<std::string, std::uint64_t> finding_counts_;                 // by what stands before the colon
};

}  // namespace aes_cluster
