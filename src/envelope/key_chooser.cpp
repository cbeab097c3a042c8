#include "envelope/key_chooser.hpp"

#include <fmt/core.h>

#include "io/publish.hpp"

namespace aes_cluster {

namespace {

JobKey in_format(const FoundKey& found, const FormatSpec& format, const Path& file) {
  return {found.key, format.context,
          naming(key_path(file).native(), [&] { return make_format(format, found.key); }),
          found.from_envelope};
}

}  // namespace

KeyChooser::KeyChooser(const KeySpec& spec, const OutputSpec& output, Console& console, KeyHolder* holder)
    : spec_(spec),
      output_(output),
      warn_([&console](std::string_view text) { console.warn(text); }),
      local_(spec, output, warn_),
      keys_(holder != nullptr ? *holder : local_),
      recipients_(output.recipients.given() ? keys_.recipients() : std::vector<std::string>()) {}

JobKey KeyChooser::for_input(const Location& data, const std::function<FirstHeader()>& first_header) {
  const auto own = [&] { return in_format(keys_.own_key(false), spec_.format, spec_.key_file); };
  const Path envelope = spec_.envelope_of(data);
  if (spec_.format.kind == FormatKind::raw || (envelope.empty() && !keys_.has_identities())) return own();

  // What the user named goes first, and a fault in a key file is reported before one in the input.
  const bool own_goes_first = keys_.has_own_key() && (!spec_.key_file.empty() || !keys_.has_identities());
  if (own_goes_first) own();
  const FirstHeader header = first_header();
  const auto own_fits = [&] {
    return keys_.has_own_key() && header.fits(keys_.own_key(false).key, spec_.format.context);
  };
  // Parts that were copied over older ones may lie beside the old copy of the header, so an envelope goes
  // before a key that fits only that copy.
  FirstHeader without_copy = header;
  without_copy.parts.clear();
  if (own_goes_first && without_copy.fits(keys_.own_key(false).key, spec_.format.context)) return own();
  try {
    if (const std::optional<Path> found = find_envelope(envelope, header)) {
      if (*found != envelope)
        warn_(fmt::format("warning: a job was cut off, and left the envelope of {} as {}; rename it to {}",
                          data.path.native(), found->native(), envelope.native()));
      return from_envelope(*found, header);
    }
  } catch (const Error& error) {
    if (error.code() == ExitCode::stopped || !own_fits()) throw;
  }
  if (own_fits()) return own();
  explain_missing_key(data, envelope, header);
}

JobKey key_to_read(const Location& data, const KeySpec& spec, Console& console) {
  const OutputSpec nothing;
  return KeyChooser(spec, nothing, console).for_input(data, [&] { return data.first_header(); });
}

JobKey KeyChooser::from_envelope(const Path& path, const FirstHeader& header) {
  const Key key = keys_.contents_of(read_envelope(path), path.native()).key;
  if (!header.fits(key, spec_.format.context)) throw mismatched_envelope_error(path, header);
  return in_format({key, true}, spec_.format, path);
}

// There is no envelope, and the user's own key does not fit. Only their options show which of the two they
// expected to use.
void KeyChooser::explain_missing_key(const Location& data, const Path& envelope, const FirstHeader& header) {
  const bool is_ours =
      header.bytes.size() == cobblestone_header_bytes && !recognise_foreign_file(header.bytes);
  if (!is_ours)
    header.check(keys_.has_own_key() ? keys_.own_key(false).key : Key(job_key_bytes), spec_.format.context);
  if (!spec_.envelope.empty() || (!spec_.identities.empty() && spec_.key_file.empty()))
    throw missing_envelope_error(envelope, is_standard(data.path) ? header.name : data.path.native());
  try {
    header.check(keys_.own_key(false).key, spec_.format.context);
  } catch (const Error& error) {
    if (envelope.empty() || error.code() == ExitCode::stopped) throw;
    throw error.with_hint(fmt::format("{}; if it was encrypted to recipients, its envelope, {}, is missing",
                                      error.hint(), envelope.native()));
  }
  throw std::logic_error("a key that did not fit was accepted");
}

// Whoever names only an identity expects it to open the output, and might not keep the key that really does.
void KeyChooser::refuse_idle_identity() {
  if (spec_.identities.empty() || !spec_.key_file.empty()) return;
  if (keys_.has_own_key() && keys_.own_key(false).from_envelope) return;
  throw Error(ErrorKind::usage, spec_.identities.front().native(),
              "an identity only opens envelopes, so it would not open what is encrypted here",
              "name its public key as a recipient; age-keygen -y prints that. To encrypt with a key file "
              "instead, name that file, or drop the identity");
}

void KeyChooser::require_own_key() {
  refuse_idle_identity();
  keys_.own_key(false);
}

OutputKey KeyChooser::for_output(Resuming resuming) {
  if (!output_.recipients.given()) refuse_idle_identity();
  if (!output_.recipients.given()) return {in_format(keys_.own_key(true), spec_.format, spec_.key_file)};
  if (output_.updates && spec_.identities.empty() && !output_.recipients.passphrase) {
    warn_(fmt::format("warning: {}: the next --update will need the --identity of one of its recipients",
                      output_.path.native()));
  }
  return for_recipients(spec_.format, resuming,
                        [&](bool may_create) { return keys_.own_key(may_create).key; });
}

OutputKey KeyChooser::for_rekey(Resuming resuming) {
  const FormatSpec format{.context = spec_.new_context};
  if (!output_.recipients.given()) return {in_format(keys_.new_key(), format, spec_.new_key_file)};
  // The user's own key may be the very one that is being retired.
  return for_recipients(format, resuming,
                        [&](bool /*may_create*/) { return obtain_resume_key(output_.dry_run); });
}

OutputKey KeyChooser::for_update() {
  const Path& tree = output_.path;
  const RecipientSpec& named = output_.first_recipients;
  const Location data = identify(tree);
  const FirstHeader header = data.first_header();
  const Path usual = spec_.envelope_of(data);
  const std::optional<Path> envelope = find_envelope(usual, header);
  if (!envelope && (named.given() || !spec_.envelope.empty())) {
    throw missing_envelope_error(usual, tree.native())
        .with_hint(
            "name it with --envelope; a tree that was encrypted with a key file has none, and moves to "
            "recipients with rekey");
  }
  if (!envelope) refuse_idle_identity();
  const bool own_key_fits =
      !envelope || (keys_.has_own_key() && header.fits(keys_.own_key(false).key, spec_.format.context));
  // Anyone can make a tree for our public key, and would know the key that new files were encrypted with. So
  // an identity from the environment does not count.
  const bool may_open = !spec_.identities.empty() || named.passphrase;
  if (envelope && !may_open && (!own_key_fits || named.given())) {
    throw Error(ErrorKind::usage, tree.native(),
                own_key_fits ? "only its envelope can tell whether it has these recipients"
                             : "its key is in an envelope, which an update has to open",
                "if you made this tree yourself, add --identity FILE, or --passphrase");
  }
  OutputKey key{own_key_fits ? in_format(keys_.own_key(false), spec_.format, spec_.key_file)
                             : from_envelope(*envelope, header)};
  if (named.given()) check_has_the_named_recipients(*envelope);
  return key;
}

// An update keeps the tree's key, so whoever can open its envelope can read the new files too.
void KeyChooser::check_has_the_named_recipients(const Path& path) {
  const std::string& tree = output_.path.native();
  const std::string envelope = read_envelope(path);
  const std::vector<std::string> named = keys_.recipients();
  const std::string digest = keys_.contents_of(envelope, path.native()).recipients_digest;
  const bool may_be_the_same = needs_passphrase(envelope) ? named.empty()
                               : digest.empty()           ? recipient_types(envelope).size() == named.size()
                                                          : digest == digest_of_recipients(named);
  if (!may_be_the_same) {
    throw Error(ErrorKind::usage, tree,
                "has other recipients than those named, and an update cannot change them",
                "give it these with aes_cluster rewrap; or, to keep new files from someone who had access, "
                "make a new tree with aes_cluster rekey");
  }
  if (digest.empty() && !named.empty()) {
    warn_(
        fmt::format("warning: {}: its envelope does not record its recipients, so only their number was "
                    "checked; rewrap records them",
                    tree));
  }
}

std::optional<KeyRecord> KeyChooser::stopped_jobs_key(const std::function<Key(bool may_create)>& record_key) {
  const Path path = companion_of(output_.working_name(), "key");
  if (!name_exists(path)) return std::nullopt;
  try {
    return read_key_record(path, recipients_, record_key(false));
  } catch (const Error& error) {
    // An update cannot be told to start afresh, so it does that by itself, unless a tree may need this key.
    if (!output_.updates || error.code() == ExitCode::stopped || identify(output_.path).is_tree()) throw;
    return std::nullopt;
  }
}

OutputKey KeyChooser::for_recipients(const FormatSpec& format, Resuming resuming,
                                     const std::function<Key(bool may_create)>& record_key) {
  const std::optional<KeyRecord> resumed = resuming.goes_on ? stopped_jobs_key(record_key) : std::nullopt;
  const KeyRecord record = resumed ? *resumed : keys_.job_key();
  std::string sealed;
  if (resuming.may_stop) {
    const Key own = record_key(true);
    sealed =
        naming(key_path(spec_.key_file).native(), [&] { return seal_key_record(record, recipients_, own); });
  }
  return {{record.job_key, format.context, make_format(format, record.job_key)},
          record.envelope,
          recipients_.size(),
          sealed,
          resumed.has_value()};
}

}  // namespace aes_cluster
