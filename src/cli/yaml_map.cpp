#include "cli/yaml_map.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <sstream>

#include "core/error.hpp"

namespace aes_cluster {
namespace {

// A configuration is one map with fewer than 50 keys, so these limits are far from any real one.
constexpr int most_nodes = 1000;
constexpr std::ptrdiff_t most_punctuation = 50'000;

constexpr const char* form_hint = "write one 'option: value' on each line, such as 'fragment-size: 16M'";

// Ends a parse at the first node too many. YAML::LoadAll has no such limit, and at a comma outside brackets
// it adds empty documents until the memory is gone. YAML::Load would not, but it drops in silence whatever
// follows the first document, and one space before the first line ends that document early.
class NodeLimit : public YAML::EventHandler {
 public:
  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { count(mark); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { count(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    count(mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {
    count(mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    count(mark);
  }
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}
  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

 private:
  void count(const YAML::Mark& mark) {
    if (++nodes_ > most_nodes)
      throw YAML::Exception(mark, fmt::format("a stray comma, or more than {} keys and values", most_nodes));
  }

  int nodes_ = 0;
};

void check_size(const std::string& yaml, const std::string& name) {
  // yaml-cpp scans to the end of a bracket before it reports the first node inside, and keeps up to 300 bytes
  // for each of these characters meanwhile. NodeLimit would come too late for that.
  const auto count =
      std::ranges::count_if(yaml, [](char byte) { return byte == '[' || byte == '{' || byte == ','; });
  if (count > most_punctuation) {
    throw Error(ErrorKind::usage, name,
                fmt::format("has {} brackets and commas, far too many for a configuration", count),
                "check that this is the right file");
  }
  std::istringstream stream(yaml);
  YAML::Parser parser(stream);
  NodeLimit limit;
  while (parser.HandleNextDocument(limit)) continue;
}

// Names what an editor does not show. With CR line ends, for example, yaml-cpp would take the whole file for
// the comment on its first line.
void check_characters(std::string_view yaml, const std::string& name) {
  const auto holds = [&](std::string_view text) { return yaml.find(text) != std::string_view::npos; };
  const auto is_lone_cr = [](char byte, char next) { return byte == '\r' && next != '\n'; };
  if (yaml.find('\0') != std::string_view::npos)
    throw Error(ErrorKind::usage, name, "is UTF-16, or is not text", "save it as UTF-8");
  if (yaml.ends_with('\r') || std::ranges::adjacent_find(yaml, is_lone_cr) != yaml.end())
    throw Error(ErrorKind::usage, name, "has lines that end in CR alone",
                "save it with LF or CRLF line ends");
  if (holds(":\xc2\xa0") || holds("\xc2\xa0:"))
    throw Error(ErrorKind::usage, name, "has a no-break space beside a colon",
                "type an ordinary space there");
}

std::vector<YAML::Node> load_documents(std::string yaml, const std::string& name) try {
  // yaml-cpp misses an unclosed quote if the last line is blank, so such a line becomes an empty comment.
  yaml.erase(yaml.find_last_not_of(" \t") + 1);
  if (yaml.ends_with('\n')) yaml += '#';
  check_size(yaml, name);
  return YAML::LoadAll(yaml);
} catch (const YAML::Exception& error) {
  const bool is_open_quote = error.msg == YAML::ErrorMsg::EOF_IN_SCALAR;
  throw Error(ErrorKind::usage, name,
              fmt::format("line {}: not a YAML configuration: {:.100}", error.mark.line + 1,
                          is_open_quote ? "the file ends inside quotes" : error.msg),
              is_open_quote ? "add the closing quote"
              : error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR)
                  ? "put a value that starts with * in quotes"
                  : form_hint);
}

}  // namespace

YAML::Node load_yaml_map(const std::string& yaml, const std::string& name) {
  check_characters(yaml, name);
  std::vector<YAML::Node> documents = load_documents(yaml, name);
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.empty()) return {};
  if (!std::ranges::all_of(documents, &YAML::Node::IsMap))
    throw Error(ErrorKind::usage, name, "does not consist of 'option: value' lines", form_hint);
  if (documents.size() > 1)
    throw Error(ErrorKind::usage, name, "holds more than one YAML document", "keep only one of them");
  return documents[0];
}

}  // namespace aes_cluster
