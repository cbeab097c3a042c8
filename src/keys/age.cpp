#include "keys/age.hpp"

#include <fmt/core.h>

#include <sstream>

namespace aes_cluster {
namespace {

constexpr std::string_view binary_start = "age-encryption.org/";
constexpr std::string_view armoured_start = "-----BEGIN AGE ENCRYPTED FILE";

// Returns nothing if age succeeds, and otherwise its reason.
std::optional<std::string> run_age(std::vector<std::string> options, const StandardFiles& files) {
  options.insert(options.begin(), "age");
  try {
    if (run_program(std::move(options), files)) return std::nullopt;
  } catch (const Error& error) {
    if (error.system_cause() != ENOENT) throw;
    throw Error(ErrorKind::not_found, "age", "this program is not on the PATH, and envelopes need it",
                "install it with apt-get install age, dnf install age or conda install -c conda-forge age");
  }
  constexpr std::string_view mark = "age: error: ";
  std::string said = files.errors.text();
  if (const std::size_t at = said.find(mark); at != std::string::npos) said.erase(0, at + mark.size());
  return said.empty() ? "it ended without a word" : said.substr(0, said.find('\n'));
}

}  // namespace

std::string seal_envelope(const Key& key, const std::vector<std::string>& recipients, const Warn& warn) {
  std::vector<std::string> options{"--encrypt"};
  for (const std::string& recipient : recipients) options.push_back("--recipient=" + recipient);
  if (recipients.empty()) options.emplace_back("--passphrase");
  if (recipients.empty() && !has_terminal()) {
    throw Error(ExitCode::usage, "--passphrase: there is no terminal on which to ask for it",
                "type the command in a terminal, with no launcher; or use --recipient");
  }
  const StandardFiles files{MemoryFile(key_file_text(key).bytes())};
  if (const auto reason = run_age(options, files)) {
    throw Error(ExitCode::usage, "age cannot make the envelope: " + *reason,
                recipients.empty()
                    ? "try again"
                    : "check the recipients; a post-quantum key needs age 1.3, and goes only with its like");
  }
  std::istringstream remarks(files.errors.text());
  for (std::string line; std::getline(remarks, line);) warn(line);
  std::string envelope = files.output.text();
  if (!is_age_file(envelope))
    throw Error(ErrorKind::failure, "age", "wrote no age file", "check that this is the encryption program");
  if (envelope.size() > envelope_limit)
    throw Error(ExitCode::usage, "there are too many recipients for one envelope", "name fewer");
  return envelope;
}

Key open_envelope(std::string_view envelope, std::string_view name, Identities& identities, KeyUse use) {
  const auto shut = [&](const std::string& cause, const char* hint) {
    return Error(ErrorKind::wrong_key, name, cause, hint);
  };
  if (!is_age_file(envelope)) throw shut("is damaged, or is not an envelope", "restore it from another copy");
  std::vector<std::string> options{"--decrypt"};
  const bool asks = needs_passphrase(envelope);
  if (asks && !has_terminal())
    throw shut("needs its passphrase, and there is no terminal on which to ask for it",
               "type the command in a terminal, with no launcher");
  if (!asks && identities.empty())
    throw shut("only its recipients can open this envelope",
               "name your private key with --identity, or in AES_CLUSTER_IDENTITY");
  if (!asks) std::ranges::copy(identities.options(), std::back_inserter(options));

  const StandardFiles files{MemoryFile(bytes_of(envelope))};
  if (const auto reason = run_age(options, files)) {
    if (reason->starts_with("reading "))
      throw Error(ExitCode::usage, "age cannot use the identity: " + *reason,
                  "check that file; a post-quantum key needs age 1.3");
    throw shut("age cannot open this envelope: " + *reason,
               asks ? "try again"
                    : "use the --identity of one of its recipients; if that is right, restore the envelope");
  }
  Secret<key_file_limit + 1> text(key_file_limit + 1);
  return parse_key(text.bytes().first(files.output.file().read_up_to(0, text.bytes())), name, use);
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
