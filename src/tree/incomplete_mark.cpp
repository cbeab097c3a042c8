#include "tree/incomplete_mark.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "core/openssl.hpp"
#include "core/text.hpp"
#include "io/folder.hpp"

namespace aes_cluster {
namespace {

constexpr std::string_view mark_title =
    "This tree was decrypted with failures. decrypt --resume completes it.";
constexpr std::uint64_t largest_mark_bytes = 256 * mib;

std::string missing_line(std::string_view path) {
  std::ostringstream line;
  line << "Missing: " << std::quoted(path);
  return printable(line.str());
}

std::string source_line(const Contents& source) {
  return "Source: " + sha256_hex(TreeOrigin::of(source.manifest, source.header).first_header);
}

}  // namespace

std::optional<IncompleteMark> IncompleteMark::read(const Path& path, const Contents& source) {
  const auto status = link_status_of(path);
  if (!status || !S_ISREG(status->st_mode)) return std::nullopt;
  // Some other large file of that name must cost no memory.
  if (first_bytes(File::open(path, O_RDONLY), mark_title.size()) != mark_title) return std::nullopt;
  std::vector<std::uint8_t> buffer(std::min(size_of(*status), largest_mark_bytes) + 1);
  std::istringstream text{std::string(text_of(read_small_file(path, buffer, "a mark", ExitCode::failure)))};
  std::string line;
  if (!std::getline(text, line) || line != mark_title || !std::getline(text, line) ||
      line != source_line(source))
    return std::nullopt;
  IncompleteMark mark;
  while (std::getline(text, line)) mark.lines_.insert(line);
  if (mark.empty()) mark.add("");
  return mark;
}

std::string IncompleteMark::text(const Contents& source) const {
  std::string text = std::string(mark_title) + "\n" + source_line(source) + "\n";
  for (const std::string& line : lines_) text += line + "\n";
  return text;
}

void IncompleteMark::add(std::string_view path) {
  if (!covers(path)) lines_.insert(missing_line(path));
}

void IncompleteMark::add_nameless_failure() { lines_.insert("Missing: nothing that the manifest lists"); }

bool IncompleteMark::covers(std::string_view path) const {
  if (empty()) return false;
  for (; !path.empty(); path = parent_of(path)) {
    if (lines_.contains(missing_line(path))) return true;
  }
  return lines_.contains(missing_line(""));
}

}  // namespace aes_cluster
