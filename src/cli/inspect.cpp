#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/json_answer.hpp"
#include "cli/key_options.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "envelope/inspection.hpp"

namespace aes_cluster {
namespace {

// "an incomplete encrypted pack of 7 files"
std::string data_text(const Inspection& found, const char* noun) {
  return fmt::format("an {}encrypted{} {}{}", found.complete == false ? "incomplete " : "",
                     found.is_compressed == true ? ", compressed" : "", found.is_pack == true ? "pack" : noun,
                     found.files ? " of " + counted(*found.files, "file") : "");
}

// Without the plaintext's size, nothing tells how many parts there should be.
std::string parts_text(const Inspection& found) {
  const std::uint64_t present = found.parts.value_or(0);
  if (!found.plaintext_bytes || !found.missing_parts) return fmt::format("parts ({} here)", present);
  const std::uint64_t missing = *found.missing_parts;
  return counted(present + missing, "part") + (missing == 0 ? "" : fmt::format(" ({} missing)", missing));
}

std::string size_text(const Inspection& found) {
  if (!found.plaintext_bytes) return "";
  const bool is_proven =
      found.kind != DataKind::parts || found.is_pack == true || found.is_compressed == true;
  return fmt::format(", with {} of plaintext{}", show_size(*found.plaintext_bytes),
                     is_proven ? "" : " if the last part is whole");
}

std::string kind_text(const Inspection& found) {
  switch (found.kind) {
    case DataKind::file:
      return data_text(found, "file");
    case DataKind::parts:
      return data_text(found, "file") + " in " + parts_text(found);
    case DataKind::tree:
      return data_text(found, "tree");
    case DataKind::envelope:
      return "an envelope";
    case DataKind::foreign:
      return found.foreign;
    case DataKind::folder:
      return "a folder with no manifest and no parts";
    case DataKind::unknown:
      break;
  }
  return found.envelope.empty() ? "not encrypted, or encrypted with a key or a context that was not tried"
                                : "a file with an envelope, which no identity that was tried has opened";
}

std::string key_text(const TriedKey& key, bool has_input) {
  const std::string what = fmt::format("{} {}", key.is_identity ? "identity" : "key file", key.path.native());
  if (key.failure) return fmt::format("{}: gives no key ({})", what, key.failure->what());
  return fmt::format("{}: fingerprint {}, {} bits{}", what, key.fingerprint, key.bits,
                     !has_input  ? ""
                     : key.opens ? "; opens it"
                                 : "; does not open it");
}

void print_text(const InspectionSpec& spec, const Inspection& found, const Console& console) {
  const auto print = [&](const std::string& line) { console.print(printable(line) + "\n"); };
  if (!spec.input.empty())
    print(fmt::format("{}: {}{}", spec.input.native(), kind_text(found), size_text(found)));
  if (!found.envelope.empty()) {
    const auto& types = found.recipient_types;
    const bool has_passphrase = std::ranges::count(types, "scrypt") != 0;
    print(fmt::format("envelope {}{}", found.envelope.native(),
                      types.empty()
                          ? ""
                          : fmt::format(": for {} ({})", recipients_text(has_passphrase ? 0 : types.size()),
                                        fmt::join(types, ", "))));
  }
  for (const TriedKey& key : found.keys) print(key_text(key, !spec.input.empty()));
  if (found.keys.empty()) print("there is no key to try: name some with --key-file or --identity");
}

Json as_json(const InspectionSpec& spec, const Inspection& found) {
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json keys = Json::array();
  for (const TriedKey& key : found.keys) {
    keys.push_back({{"path", key.path.native()},
                    {"kind", key.is_identity ? "identity" : "key_file"},
                    {"fingerprint", text_or_null(key.fingerprint)},
                    {"bits", key.failure ? Json() : Json(key.bits)},
                    {"opens", spec.input.empty() ? Json() : Json(key.opens)},
                    {"problem", key.failure ? Json(key.failure->what()) : Json()}});
  }
  return {{"command", "inspect"},
          {"input", text_or_null(spec.input)},
          {"kind", spec.input.empty() ? Json() : Json(name_of(found.kind))},
          {"description", spec.input.empty() ? Json() : Json(kind_text(found))},
          {"bytes", or_null(found.plaintext_bytes)},
          {"parts", or_null(found.parts)},
          {"missing_parts", or_null(found.missing_parts)},
          {"pack", or_null(found.is_pack)},
          {"compressed", or_null(found.is_compressed)},
          {"files", or_null(found.files)},
          {"complete", or_null(found.complete)},
          {"envelope", text_or_null(found.envelope)},
          {"recipient_types", found.recipient_types},
          {"keys", keys}};
}

// Only keys that the user named can disappoint.
std::optional<Error> verdict(const InspectionSpec& spec, const Inspection& found) {
  if (spec.input.empty()) {
    for (const TriedKey& key : found.keys) {
      if (key.failure) return key.failure;
    }
    return std::nullopt;
  }
  if (found.is_opened() || (spec.key_files.empty() && spec.identities.empty())) return std::nullopt;
  return Error(ErrorKind::wrong_key, spec.input.native(), "none of these keys opens it",
               "try others, and give the --context that it was encrypted with, if any");
}

}  // namespace

void inspect_command(const Invocation& call) {
  call.team.lead([&] {
    const Arguments& arguments = call.arguments;
    const InspectionSpec spec{arguments.path("input"), arguments.path("envelope"),
                              context_option(arguments, "context"), arguments.paths("key-file"),
                              arguments.paths("identity")};
    const Inspection found = inspect(spec, call.console);
    const std::optional<Error> error = verdict(spec, found);
    arguments.has("json") ? print_json(as_json(spec, found), error) : print_text(spec, found, call.console);
    if (error) throw Error(*error);
  });
}

}  // namespace aes_cluster
