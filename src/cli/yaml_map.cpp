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
constexpr int most_depth = 20;
constexpr std::ptrdiff_t most_punctuation = 50'000;

constexpr const char* form_hint = "write one 'option: value' on each line, such as 'fragment-size: 16M'";

// Follows a parse without building anything, and ends it as soon as a limit is passed. YAML::LoadAll has no
// limits: a node of two bytes costs it hundreds, and it recurses for each level of nesting. An alias counts
// as one node, because yaml-cpp shares the node that it refers to and never copies it.
class SizeCheck : public YAML::EventHandler {
 public:
  // yaml-cpp does not consume a comma outside brackets. It reports an empty document there, again and again.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (mark.pos == last_document_position_)
      throw YAML::Exception(mark, "a stray comma or other punctuation");
    last_document_position_ = mark.pos;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { count_node(mark); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { count_node(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    count_node(mark);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {
    descend(mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    descend(mark);
  }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }

 private:
  void count_node(const YAML::Mark& mark) {
    if (++nodes_ > most_nodes)
      throw YAML::Exception(mark, fmt::format("more than {} keys and values", most_nodes));
  }
  void descend(const YAML::Mark& mark) {
    count_node(mark);
    if (++depth_ > most_depth)
      throw YAML::Exception(mark, fmt::format("nested more than {} deep", most_depth));
  }

  int last_document_position_ = -1;
  int nodes_ = 0;
  int depth_ = 0;
};

void check_size(const std::string& yaml) {
  std::istringstream stream(yaml);
  YAML::Parser parser(stream);
  SizeCheck check;
  while (parser.HandleNextDocument(check)) {
  }
}

// yaml-cpp scans to the end of a bracket before it reports the first node inside, and keeps up to 300 bytes
// for each of these characters meanwhile. SizeCheck would come too late for that.
void check_punctuation(std::string_view yaml, const std::string& name) {
  const auto count =
      std::ranges::count_if(yaml, [](char byte) { return byte == '[' || byte == '{' || byte == ','; });
  if (count <= most_punctuation) return;
  throw Error(ErrorKind::usage, name,
              fmt::format("has {} brackets and commas, far too many for a configuration", count),
              "check that this is the right file");
}

// Whether something other than LF follows a CR. NULs are skipped, because UTF-16 has one between the two.
bool has_lone_cr(std::string_view yaml) {
  constexpr std::string_view skipped("\r\0", 2);
  for (std::size_t at = yaml.find('\r'); at != std::string_view::npos; at = yaml.find('\r', at)) {
    at = yaml.find_first_not_of(skipped, at);
    if (at != std::string_view::npos && yaml[at] != '\n') return true;
  }
  return false;
}

// yaml-cpp does not treat a lone CR or a no-break space as white space. With CR line ends, a comment on the
// first line would silently swallow the whole file.
void check_white_space(std::string_view yaml, const std::string& name) {
  if (has_lone_cr(yaml))
    throw Error(ErrorKind::usage, name, "has lines that end in CR alone",
                "save it with LF or CRLF line ends");
  if (yaml.find(":\xc2\xa0") != std::string_view::npos || yaml.find("\xc2\xa0:") != std::string_view::npos)
    throw Error(ErrorKind::usage, name, "has a no-break space beside a colon",
                "type an ordinary space there");
}

std::vector<YAML::Node> load_documents(const std::string& yaml, const std::string& name) {
  try {
    // yaml-cpp notices an unclosed quote only if no line end follows it, so the text is also tried without
    // one.
    check_size(yaml.substr(0, yaml.find_last_not_of(" \t\r\n") + 1));
    check_size(yaml);
    return YAML::LoadAll(yaml);
  } catch (const YAML::Exception& error) {
    const bool is_open_quote = error.msg == YAML::ErrorMsg::EOF_IN_SCALAR;
    throw Error(ErrorKind::usage, name,
                fmt::format("line {}: not a YAML configuration: {:.100}", error.mark.line + 1,
                            is_open_quote ? "the file ends inside quotes" : error.msg),
                is_open_quote ? "add the closing quote" : form_hint);
  }
}

}  // namespace

YAML::Node load_yaml_map(const std::string& yaml, const std::string& name) {
  check_white_space(yaml, name);
  check_punctuation(yaml, name);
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
