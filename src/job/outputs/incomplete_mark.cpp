#include "job/outputs/incomplete_mark.hpp"

#include <iomanip>
#include <sstream>

#include "core/openssl.hpp"
#include "core/text.hpp"
#include "io/folder.hpp"

namespace aes_cluster {
namespace {

constexpr const char* title = "This tree was decrypted with failures. decrypt --resume completes it.";

std::string line_for(std::string_view path) {
  std::ostringstream line;
  line << "Missing: " << std::quoted(path);
  return printable(line.str());
}

std::string source_line(std::string_view source) { return "Source: " + sha256_hex(source); }

}  // namespace

std::optional<IncompleteMark> IncompleteMark::read(const Path& path, const WorkList& work) {
  const auto status = link_status_of(path);
  if (!status) return std::nullopt;
  std::vector<std::uint8_t> buffer(std::min(size_of(*status), 256 * mib) + 1);
  std::istringstream text{std::string(text_of(read_small_file(path, buffer, "a mark", ExitCode::failure)))};
  std::string line;
  // The first release named its source by the manifest's header, which changes when that tree is completed.
  if (!std::getline(text, line) || line != title || !std::getline(text, line) ||
      (line != source_line(work.entry(0).data) && line != source_line(work.manifest_header)))
    return std::nullopt;
  IncompleteMark mark;
  while (std::getline(text, line)) mark.lines_.insert(line);
  if (mark.empty()) mark.lines_.insert(line_for(""));
  return mark;
}

bool IncompleteMark::covers(std::string_view path) const {
  for (; !path.empty(); path = parent_of(path)) {
    if (lines_.contains(line_for(path))) return true;
  }
  return lines_.contains(line_for(""));
}

IncompleteMark IncompleteMark::after(const WorkList& work) const {
  IncompleteMark next;
  // An incomplete manifest does not list all that its tree lacks.
  if (!work.manifest.complete && (work.selection.everything() || covers("")))
    next.lines_.insert(line_for(""));
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    const std::string& path = work.entry(i).path;
    if (work.items[i].skipped() && (work.selection.includes(path) || (!empty() && covers(path))) &&
        !next.covers(path))
      next.lines_.insert(line_for(path));
  }
  // A failure that belongs to no entry, such as a wrong name in the list, still needs a mark that --resume
  // can clear.
  if (next.empty() && !work.failures.empty()) next.lines_.insert("Missing: nothing that the manifest lists");
  return next;
}

std::string IncompleteMark::text(const WorkList& work) const {
  std::string text = std::string(title) + "\n" + source_line(work.entry(0).data) + "\n";
  for (const std::string& line : lines_) text += line + "\n";
  return text;
}

}  // namespace aes_cluster
