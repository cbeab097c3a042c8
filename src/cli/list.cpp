#include <fmt/chrono.h>
#include <fmt/core.h>

#include "archive/archive.hpp"
#include "cli/job_options.hpp"
#include "cli/key_options.hpp"
#include "cli/summary.hpp"
#include "core/text.hpp"
#include "envelope/envelope_file.hpp"
#include "envelope/key_chooser.hpp"
#include "message/header_copy.hpp"
#include "message/last_part_note.hpp"

namespace aes_cluster {
namespace {

// What a tree or a pack holds, from its manifest or its index alone.
struct Listing {
  Location data;
  std::unique_ptr<Archive> archive;
  Path envelope;  // empty if it has none
  WorkList work;  // the entries that are not selected are skipped
  bool header_fits_no_key = false;
  bool is_compressed = false;  // of a pack in parts
  bool lacks_last_part = false;

  [[nodiscard]] Range parts_of(std::uint64_t index) const { return archive->parts_of(work, index); }
};

// If this throws, `listing` still tells what it has needed so far.
void read_listing(const JobSpec& spec, Console& console, Listing& listing) {
  const Location& data = listing.data = identify(spec.input.path);
  if (data.is_pipe())
    throw Error(ErrorKind::usage, data.path.native(), "a pack's files cannot be picked out of a pipe",
                "save it to a file first, or pipe decrypt --output - into tar");
  listing.archive = open_archive(data, data.is_tree() ? Shape::encrypted_tree : Shape::pack,
                                 {.salvages = spec.input.salvage});
  // Until a key fits, an envelope that is not there may be on tape.
  if (spec.keys.key_file.empty()) listing.envelope = spec.keys.envelope_of(data);
  const JobKey key = KeyChooser(spec.keys, spec.output, console).for_input(data, [&] {
    return data.first_header(spec.input.salvage);
  });
  if (data.is_parts()) {
    listing.envelope = find_envelope(spec.keys.envelope_of(data), data.first_header()).value_or("");
    const std::string header = StoredMessage(data.path, true).find_header(*key.format);
    listing.is_compressed = key.format->recognises(header) &&
                            key.format->join(header, Direction::decrypt, "").coding == Coding::compressed;
  }
  listing.work = WorkList(listing.archive->list(key, console));
  select_entries(listing.work, spec.input.files_from, spec.input.exclusions, "");
}

std::string time_text(std::time_t seconds) {
  std::tm utc{};
  constexpr int last_year = 9999 - 1900;
  const bool usual = gmtime_r(&seconds, &utc) != nullptr && utc.tm_year >= 0 && utc.tm_year <= last_year;
  return usual ? fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", utc) : fmt::format("@{}", seconds);
}

std::uint64_t size_of_entry(const WorkList& work, std::uint64_t index) {
  return work.entry(work.first_name_of(index)).size;
}

bool has_target(const Entry& entry) {
  return entry.kind == EntryKind::link || entry.kind == EntryKind::hard_link;
}

// No name may seem to hold the arrow that comes before a target.
std::string name_text(std::string_view name) {
  std::string text = escaped_name(name);
  for (std::size_t at = text.find(" ->"); at != std::string::npos; at = text.find(" ->", at))
    text.replace(at, 3, " -\\x3e");
  return text;
}

std::string line_of(const Listing& listing, std::uint64_t index) {
  const Entry& entry = listing.work.entry(index);
  std::string parts;
  if (listing.data.is_parts()) {
    const Range range = listing.parts_of(index);
    parts =
        fmt::format("{:13} ", range.empty()       ? "-"
                              : range.size() == 1 ? part_name(range.begin)
                                                  : part_name(range.begin) + "-" + part_name(range.end - 1));
  }
  return fmt::format("{} {:04o} {:>13} {} {}{}{}\n",
                     std::string_view("dfl?h").at(static_cast<std::size_t>(entry.kind)), entry.mode,
                     size_of_entry(listing.work, index), time_text(entry.modified.tv_sec), parts,
                     name_text(entry.path), has_target(entry) ? " -> " + name_text(entry.data) : "");
}

Json json_of(const Listing& listing, std::uint64_t index) {
  const Entry& entry = listing.work.entry(index);
  Json object;
  set_path(object, "path", entry.path);
  object["kind"] = name_of(entry.kind);
  object["bytes"] = size_of_entry(listing.work, index);
  object["mode"] = fmt::format("{:04o}", entry.mode);
  object["owner"] = entry.owner;
  object["group"] = entry.group;
  object["modified"] = entry.modified.tv_sec;
  object["modified_ns"] = entry.modified.tv_nsec;
  if (has_target(entry)) set_path(object, "target", entry.data);
  if (const Range parts = listing.data.is_parts() ? listing.parts_of(index) : Range(); !parts.empty()) {
    object["first_part"] = parts.begin;
    object["last_part"] = parts.end - 1;
  }
  return object;
}

// All the files that unpacking the listed entries reads or, if listing has failed, those that it needs.
std::vector<std::string> paths_to_recall(const Listing& listing) {
  std::vector<std::string> paths;
  if (!listing.data.is_parts()) return paths;
  if (!listing.envelope.empty()) paths.push_back(listing.envelope);
  if (listing.header_fits_no_key || (listing.archive && listing.archive->needs_header_copy()))
    paths.push_back(header_copy_in(listing.data.path));
  RangeSet needed({0, 1});
  if (listing.lacks_last_part) {
    paths.push_back(listing.data.path / last_part_note_name);
    if (const auto last = read_last_part_note(listing.data.path)) needed.add({*last, *last + 1});
  }
  if (listing.archive) needed.add(listing.archive->parts_of_list());
  for (std::uint64_t i = 0; i < listing.work.size(); ++i) {
    if (!listing.work.items[i].skipped()) needed.add(listing.parts_of(i));
  }
  for (const Range parts : needed.ranges()) {
    for (std::uint64_t part = parts.begin; part < parts.end; ++part)
      paths.push_back(listing.data.path / part_name(part));
  }
  return paths;
}

// A reader such as head may want only the first lines.
void print_until_the_reader_leaves(const Console& console, std::string_view text) try {
  console.print(text);
} catch (const Error& error) {
  if (error.system_cause() != EPIPE) throw;
}

std::string recall_lines(const std::vector<std::string>& paths) {
  std::string text;
  for (const std::string& path : paths) text += "recall: " + printable(path) + "\n";
  return text;
}

// Where listing fails for want of something that may be on tape, that is named.
Listing read_or_ask_for_recall(const Invocation& call, const JobSpec& spec) {
  Listing listing;
  try {
    read_listing(spec, call.console, listing);
    return listing;
  } catch (const Error& error) {
    listing.work = {};
    // The key may be right, and the first part's header damaged.
    listing.header_fits_no_key = error.kind() == ErrorKind::wrong_key &&
                                 error.path() == listing.data.path / part_name(0) &&
                                 (listing.envelope.empty() || name_exists(listing.envelope));
    listing.lacks_last_part = listing.is_compressed && error.kind() == ErrorKind::truncated;
    const std::vector<std::string> recall = paths_to_recall(listing);
    if (error.code() == ExitCode::stopped || std::ranges::all_of(recall, name_exists)) throw;
    call.arguments.has("json") ? print_json({{"command", "list"}, {"recall", recall}}, error)
                               : print_until_the_reader_leaves(call.console, recall_lines(recall));
    if (!listing.header_fits_no_key) throw;
    throw error.with_hint(fmt::format("{}; if the key is right, recall {}", error.hint(),
                                      header_copy_in(listing.data.path).native()));
  }
}

}  // namespace

void list_command(const Invocation& call) {
  call.team.lead([&] {
    JobSpec spec;
    spec.operation = Operation::decrypt;
    spec.input = input_spec(call.arguments);
    spec.keys = keys_for_reading(call.arguments);
    const Listing listing = read_or_ask_for_recall(call, spec);
    const WorkList& work = listing.work;
    const bool json = call.arguments.has("json");
    std::string text;
    for (std::uint64_t i = 1; i < work.size(); ++i) {
      if (work.items[i].skipped()) continue;
      if (json && !text.empty()) text += ',';
      text += json ? json_text(json_of(listing, i)) : line_of(listing, i);
    }
    const std::vector<std::string> recall = paths_to_recall(listing);
    const std::optional<Error> error = report_failures(call.console, spec, work.failures);
    if (json) {
      print_json_with_entries({{"command", "list"},
                               {"input", work.name},
                               {"kind", work.shape == Shape::pack ? "pack" : "tree"},
                               {"recall", recall}},
                              text, error, work.failures);
    } else {
      text += recall_lines(recall);
      stop_at_once_on_signals();  // a write to a pager cannot be called off
      print_until_the_reader_leaves(call.console, text);
    }
    if (error) throw Error(*error);
  });
}

}  // namespace aes_cluster
