#include "keys/age.hpp"

#include <fmt/core.h>

#include <charconv>
#include <sstream>
#include <variant>

#include "io/console.hpp"

namespace aes_cluster {
namespace {

constexpr std::string_view binary_start = "age-encryption.org/";
constexpr std::string_view armoured_start = "-----BEGIN AGE ENCRYPTED FILE";

constexpr std::string_view age_error_mark = "age: error: ";
constexpr std::string_view age_warning_mark = "age: warning: ";
constexpr std::size_t age_list_limit = 16 * mib;  // it ignores the rest of a list without a word

constexpr const char* type_it_in_a_terminal = "type the command in a terminal, with no launcher";

// Returns nothing if age succeeds, and otherwise its reason. Its warnings go to `warn`. Whatever else it says
// first is a plugin's, such as "touch your key". Like a prompt, that is shown at once, even by the library.
std::optional<std::string> run_age(std::vector<std::string> options, const StandardFiles& files,
                                   const Warn& warn) {
  options.insert(options.begin(), "age");
  std::optional<std::string> reason;
  const auto listen = [&](std::string_view line) {
    if (reason) return;
    if (line.starts_with(age_error_mark)) {
      reason = line.substr(age_error_mark.size());
    } else if (line.starts_with(age_warning_mark)) {
      warn(fmt::format("warning: age: {}", line.substr(age_warning_mark.size())));
    } else {
      Console(true).list(line);
    }
  };
  try {
    if (run_program(std::move(options), files, listen)) return std::nullopt;
  } catch (const Error& error) {
    if (error.system_cause() != ENOENT) throw;
    throw Error(ErrorKind::not_found, "age", "this program is not on the PATH, and envelopes need it",
                "install it with apt-get install age, dnf install age or conda install -c conda-forge age");
  }
  return reason.value_or("it ended without giving a reason");
}

// The number of the line that age complains of in this list, or 0.
std::size_t line_at_fault(std::string_view said, const MemoryFile& list) {
  constexpr std::string_view mark = " line ";
  const std::size_t at = said.find(mark, said.find(list.file().descriptor_path()));
  if (at == std::string::npos) return 0;
  std::size_t number = 0;
  const auto read = std::from_chars(said.data() + at + mark.size(), said.data() + said.size(), number);
  return read.ec == std::errc() ? number : 0;
}

// As `run_age`. The recipients go in a file, since a command line holds too few of them.
std::optional<std::string> encrypt_to(const std::vector<std::string>& recipients, const StandardFiles& files,
                                      const Warn& warn) {
  std::string lines;
  for (const std::string& recipient : recipients) lines += recipient + '\n';
  if (lines.size() >= age_list_limit) return "there are too many recipients";
  const MemoryFile list(bytes_of(lines));
  std::optional<std::string> reason =
      run_age({"--encrypt", "--recipients-file=" + list.file().descriptor_path()}, files,
              [&](std::string_view warning) {
                if (line_at_fault(warning, list) == 0) warn(warning);
              });
  const std::size_t line = line_at_fault(files.errors.text(), list);
  if (line == 0) return reason;
  // Of a key in a file, age does not say what is wrong. An SSH key that it cannot use it even passes over.
  const std::string& recipient = recipients.at(line - 1);
  return run_age({"--encrypt", "--recipient=" + recipient}, {MemoryFile()}, warn)
      .value_or("it does not take the recipient " + recipient);
}

// An envelope that is to be opened.
struct ShutEnvelope {
  std::string_view bytes;
  std::string_view name;
  KeyUse use;
  const Warn& warn;

  [[nodiscard]] Error error(const std::string& cause, const char* hint) const {
    return {ErrorKind::wrong_key, name, cause, hint};
  }

  // What it holds, or age's reason.
  [[nodiscard]] std::variant<EnvelopeContents, std::string> open(std::vector<std::string> options) const {
    const StandardFiles files{MemoryFile(bytes_of(bytes))};
    if (auto reason = run_age(std::move(options), files, warn)) return std::move(*reason);
    Secret<key_file_limit + 1> text(key_file_limit + 1);
    return parse_envelope_text(text.bytes().first(files.output.file().read_up_to(0, text.bytes())), name,
                               use);
  }
};

constexpr const char* use_a_recipients_identity =
    "use the --identity of one of its recipients; if that is right, restore the envelope";

EnvelopeContents open_with_passphrase(const ShutEnvelope& envelope) {
  if (!has_terminal())
    throw envelope.error("needs its passphrase, and there is no terminal on which to ask for it",
                         type_it_in_a_terminal);
  const auto opened = envelope.open({"--decrypt"});
  if (const auto* const contents = std::get_if<EnvelopeContents>(&opened)) return *contents;
  throw envelope.error("age cannot open this envelope: " + std::get<std::string>(opened), "try again");
}

// Nothing if the identity is sound, and is no recipient's.
std::optional<EnvelopeContents> open_with_identity(const ShutEnvelope& envelope, const Path& path,
                                                   Identities& identities) {
  const auto opened = envelope.open({"--decrypt", "--identity=" + identities.path_for_age(path).native()});
  if (const auto* const contents = std::get_if<EnvelopeContents>(&opened)) return *contents;
  const auto& reason = std::get<std::string>(opened);
  if (reason.starts_with("no identity matched") || reason.starts_with("identity did not match"))
    return std::nullopt;
  if (reason.starts_with("reading "))
    throw Error(ExitCode::usage, "age cannot use the identity: " + reason,
                "check that file; a post-quantum key needs age 1.3");
  if (!has_terminal() && reason.find("could not read passphrase") != std::string::npos) {
    throw Error(ErrorKind::wrong_key, path.native(),
                "this identity needs its passphrase, and there is no terminal on which to ask for it",
                fmt::format("{}; or use an identity that has no passphrase", type_it_in_a_terminal));
  }
  throw envelope.error("age cannot open this envelope: " + reason, use_a_recipients_identity);
}

// age would give up at the first identity that it cannot use, so it gets one at a time.
EnvelopeContents open_with_any_identity(const ShutEnvelope& envelope, Identities& identities) {
  std::optional<EnvelopeContents> key;
  std::vector<Error> faults;
  for (auto path = identities.paths().begin(); !key && path != identities.paths().end(); ++path) {
    try {
      key = open_with_identity(envelope, *path, identities);
    } catch (const Error& error) {
      if (error.code() != ExitCode::usage && error.code() != ExitCode::wrong_key) throw;
      // A damaged envelope gives the same error with each.
      if (faults.empty() || std::string_view(faults.back().what()) != error.what()) faults.push_back(error);
    }
  }
  for (std::size_t i = key ? 0 : 1; i < faults.size(); ++i)
    envelope.warn(fmt::format("warning: an identity was passed over: {}", faults[i].what()));
  if (key) return *key;
  if (!faults.empty()) throw Error(faults.front());
  throw envelope.error("age cannot open this envelope: no identity matched any of the recipients",
                       use_a_recipients_identity);
}

}  // namespace

std::string seal_envelope(const Key& key, const std::vector<std::string>& recipients, const Warn& warn) {
  if (recipients.empty() && !has_terminal()) {
    throw Error(ExitCode::usage, "--passphrase: there is no terminal on which to ask for it",
                fmt::format("{}; or use --recipient", type_it_in_a_terminal));
  }
  const StandardFiles files{MemoryFile(envelope_text(key, recipients).bytes())};
  if (const auto reason = recipients.empty() ? run_age({"--encrypt", "--passphrase"}, files, warn)
                                             : encrypt_to(recipients, files, warn)) {
    throw Error(ExitCode::usage, "age cannot make the envelope: " + *reason,
                recipients.empty()
                    ? "try again"
                    : "check the recipients; a post-quantum key needs age 1.3, and goes only with its like");
  }
  std::string envelope = files.output.text();
  if (!is_age_file(envelope))
    throw Error(ErrorKind::failure, "age", "wrote no age file", "check that this is the encryption program");
  if (envelope.size() > envelope_limit)
    throw Error(ExitCode::usage, "there are too many recipients for one envelope", "name fewer");
  return envelope;
}

EnvelopeContents open_envelope(std::string_view envelope, std::string_view name, Identities& identities,
                               const Warn& warn, KeyUse use) {
  const ShutEnvelope shut{envelope, name, use, warn};
  if (!is_age_file(envelope))
    throw shut.error("is damaged, or is not an envelope", "restore it from another copy");
  if (needs_passphrase(envelope)) return open_with_passphrase(shut);
  if (identities.empty())
    throw shut.error("only its recipients can open this envelope",
                     "name your private key with --identity, or in AES_CLUSTER_IDENTITY");
  return open_with_any_identity(shut, identities);
}

bool is_age_file(std::string_view start) {
  return start.starts_with(binary_start) || start.starts_with(armoured_start);
}

bool needs_passphrase(std::string_view start) {
  constexpr std::string_view binary = "age-encryption.org/v1\n-> scrypt ";
  constexpr std::string_view in_base64 = "YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IHNjcnlwdC";
  return start.starts_with(binary) || start.substr(start.find('\n') + 1).starts_with(in_base64);
}

std::vector<std::string> recipient_types(std::string_view envelope) {
  std::vector<std::string> types;
  std::istringstream lines{std::string(envelope)};
  for (std::string line; std::getline(lines, line) && !line.starts_with("---");) {
    if (line.starts_with("-> ")) types.push_back(line.substr(3, line.find(' ', 3) - 3));
  }
  return types;
}

}  // namespace aes_cluster
