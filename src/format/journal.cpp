#include "format/journal.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "core/error.hpp"
#include "core/openssl.hpp"
#include "keys/derive.hpp"

namespace aes_cluster {
namespace {

constexpr std::string_view title = "aes_cluster journal ";
constexpr std::string_view first_line = "aes_cluster journal 1\n";
constexpr std::size_t last_line_bytes = 65;
constexpr const char* start_again = "run without --resume to start afresh";

std::optional<Journal> parse_fields(std::string_view line) try {
  const auto fields = nlohmann::json::parse(line);
  Journal journal;
  fields.at("id").get_to(journal.id);
  fields.at("settings").get_to(journal.settings);
  fields.at("input").get_to(journal.input);
  for (const auto& [begin, end] : fields.at("done").get<std::vector<std::array<std::uint64_t, 2>>>()) {
    if (begin > end) return std::nullopt;
    journal.done.add({begin, end});
  }
  const auto digits = fields.at("header").get<std::string>();
  std::vector<std::uint8_t> header(digits.size() / 2);
  if (!from_hex(digits.c_str(), header) ||
      journal.id.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return std::nullopt;
  }
  journal.header = text_of(header);
  return journal;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace

std::string sign_journal(std::string lines, const Key& key) {
  lines += signature_of(key, "aes_cluster journal key", lines) + "\n";
  return lines;
}

std::string write_journal(const Journal& journal, const Key& key) {
  auto done = nlohmann::json::array();
  for (const Range range : journal.done.ranges()) done.push_back({range.begin, range.end});
  const nlohmann::json fields{{"id", journal.id},
                              {"settings", journal.settings},
                              {"header", to_hex(bytes_of(journal.header))},
                              {"input", journal.input},
                              {"done", done}};
  return sign_journal(fmt::format("{}{}\n", first_line, fields.dump()), key);
}

Journal parse_journal(std::string_view text, const Key& key, std::string_view name) {
  const auto damaged = [&] { return Error(ErrorKind::damaged, name, "the journal is damaged", start_again); };
  if (text.size() < first_line.size() + last_line_bytes || !text.starts_with(first_line)) throw damaged();
  const std::string_view lines = text.substr(0, text.size() - last_line_bytes);
  if (!equal_secrets(bytes_of(sign_journal(std::string(lines), key)), bytes_of(text))) {
    throw Error(ErrorKind::wrong_key, name,
                "cannot resume: the job had another key, or its journal is damaged",
                fmt::format("use the key that it began with, or {}", start_again));
  }
  auto journal = parse_fields(lines.substr(first_line.size()));
  if (!journal) throw damaged();
  return std::move(*journal);
}

bool is_journal_of_another_version(std::string_view text) {
  return text.size() >= first_line.size() && text.starts_with(title) && !text.starts_with(first_line);
}

std::string id_in_journal(std::string_view text) {
  text.remove_prefix(std::min(text.size(), first_line.size()));
  const auto journal = parse_fields(text.substr(0, text.find('\n')));
  return journal ? journal->id : "";
}

}  // namespace aes_cluster
