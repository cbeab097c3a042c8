#include "run/resume.hpp"

#include <fmt/core.h>

#include "core/openssl.hpp"

namespace aes_cluster {
namespace {

void check_settings(const Options& options, const Journal& journal) {
  for (const auto& [name, value] : journal_settings(options)) {
    const auto recorded = journal.settings.find(name);
    const std::string before = recorded == journal.settings.end() ? "none" : recorded->second;
    if (before == value) continue;
    throw Error(ExitCode::usage,
                fmt::format("{}: cannot resume: the stopped job's {} was {}, and this one's is {}",
                            options.output.native(), name, before, value),
                "repeat the stopped job's options, or run without --resume to start afresh");
  }
}

}  // namespace

std::map<std::string, std::string> journal_settings(const Options& options) {
  const auto& range = options.range;
  return {{"command", name_of(options.operation)},
          {"format", name_of(options.format)},
          {"cipher", options.cipher != RawCipher::aes_ctr ? name_of(options.cipher) : "none"},
          {"iv", options.format == FormatKind::raw ? to_hex(options.iv) : "none"},
          {"range", range ? fmt::format("{}:{}", range->begin, range->size()) : "none"},
          {"split", options.split_bytes != 0 ? std::to_string(options.split_bytes) : "none"}};
}

std::optional<Journal> resume_or_start(const Options& options, Staging& staging, const Key& key,
                                       const std::string& input_stamp) {
  if (const auto text = options.resume ? staging.read_journal() : std::nullopt) {
    Journal journal = parse_journal(*text, key, staging.journal().native());
    if (staging.holds(journal.id)) {
      check_settings(options, journal);
      if (journal.input != input_stamp)
        throw resume_refusal(options.input, "it has changed since the job was stopped");
      staging.adopt(journal.id);
      return journal;
    }
  }
  staging.start_afresh();
  return std::nullopt;
}

Message rejoin(const Format& format, const Journal& journal, const Path& output) {
  try {
    return format.join(journal.header, Direction::encrypt, output.native());
  } catch (const Error& error) {
    if (error.code() != ExitCode::wrong_key) throw;
    throw Error(ExitCode::wrong_key,
                fmt::format("{}: cannot resume: the stopped job had another context", output.native()),
                "repeat its --context, or run without --resume to start afresh");
  }
}

Error resume_refusal(const Path& input, std::string_view cause) {
  return {ExitCode::damaged, fmt::format("{}: cannot resume: {}", input.native(), cause),
          "run without --resume to start afresh; in the raw format, take a new --iv too"};
}

}  // namespace aes_cluster
