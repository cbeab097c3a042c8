#include "cli/key_options.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/units.hpp"

namespace aes_cluster {
namespace {

constexpr const char* name_recipients = "add --recipient, --recipients-file or --passphrase";

RecipientSpec recipient_options(const Arguments& arguments) {
  arguments.refuse_together("passphrase", {"recipient", "recipients-file"},
                            "age puts a passphrase in an envelope only alone; drop one of them");
  return {arguments.texts("recipient"), arguments.paths("recipients-file"), arguments.has("passphrase")};
}

void read_new_key(const Arguments& arguments, JobSpec& spec) {
  arguments.refuse_together("new-key-file", {"recipient", "recipients-file", "passphrase"},
                            "recipients get a new key of their own; drop one of them");
  if (!arguments.has("new-key-file") && !spec.output.recipients.given())
    throw Error(ExitCode::usage, "rekey needs the key to change to",
                fmt::format("name a --new-key-file, or {}", name_recipients));
  spec.keys.new_key_file = arguments.path("new-key-file");
  spec.keys.new_context =
      arguments.has("new-context") ? context_option(arguments, "new-context") : spec.keys.format.context;
}

}  // namespace

std::string context_option(const Arguments& arguments, std::string_view name) {
  std::string context = arguments.text(name);
  if (context.size() > longest_context)
    arguments.refuse(name, "too long", fmt::format("keep it to {} bytes", longest_context));
  return context;
}

void read_output_keys(const Arguments& arguments, JobSpec& spec) {
  if (!writes_ciphertext(spec.operation)) return;
  spec.output.recipients = recipient_options(arguments);
  if (spec.operation == Operation::rekey) read_new_key(arguments, spec);
  if (!spec.output.recipients.given()) return;
  // This job makes an envelope, so that is the one that --envelope names.
  spec.output.envelope = std::exchange(spec.keys.envelope, {});
  if (is_standard(spec.output.path) && spec.output.envelope.empty())
    arguments.refuse("output", "standard output has no place for the envelope",
                     "name a file for it with --envelope");
}

KeySpec keys_for_reading(const Arguments& arguments) {
  KeySpec keys;
  keys.format.context = context_option(arguments, "context");
  keys.key_file = arguments.path("key-file");
  keys.identities = arguments.paths("identity");
  keys.envelope = arguments.path("envelope");
  if (is_standard(keys.envelope))
    arguments.refuse("envelope", "an envelope cannot be standard input or output", "name a file");
  return keys;
}

RecipientSpec recipients_for_rewrap(const Arguments& arguments) {
  RecipientSpec recipients = recipient_options(arguments);
  if (recipients.given()) return recipients;
  throw Error(ExitCode::usage, "rewrap needs the new recipients", name_recipients);
}

std::string recipients_text(std::size_t count) {
  return count == 0 ? "a passphrase" : counted(count, "recipient");
}

}  // namespace aes_cluster
