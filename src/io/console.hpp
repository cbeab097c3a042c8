#pragma once

#include <cstdint>
#include <functional>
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
  void list(std::string_view line);  // a finding, bare, for scripts to read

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

  // To stdout.
  void print(std::string_view text) const;

 private:
  void emit(std::string_view text, bool stays = true);

  bool speaks_;
  bool terminal_;
  bool quiet_ = false;
  std::function<void(std::string_view)> listener_;
  std::function<void(std::string_view)> witness_;
  std::optional<std::vector<Line>> held_;
  bool bar_shown_ = false;
  std::string label_;
  std::uint64_t total_ = 0;
  std::uint64_t began_ns_ = 0;
  std::uint64_t next_ns_ = 0;
};

}  // namespace aes_cluster
