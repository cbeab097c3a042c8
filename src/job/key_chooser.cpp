#include "job/key_chooser.hpp"

#include <fmt/core.h>

#include "core/openssl.hpp"
#include "io/publish.hpp"
#include "job/key_record.hpp"

namespace aes_cluster {

KeyChooser::KeyChooser(const JobSpec& spec, Console& console)
    : spec_(spec),
      warn_([&console](std::string_view text) { console.warn(text); }),
      recipients_(read_recipients(spec.output.recipients)),
      identities_(spec.identities) {}

bool KeyChooser::has_own_key() const {
  const std::optional<Path> usual = default_key_path();
  return !spec_.key_file.empty() || environment_key_path() || (usual && name_exists(*usual));
}

const FoundKey& KeyChooser::own_key(bool may_create) {
  if (own_key_) return *own_key_;
  const KeyRequest request{
      .key_file = spec_.key_file,
      .use = spec_.format.cipher == RawCipher::blowfish_ecb ? KeyUse::blowfish : KeyUse::aes,
      .may_be_default = spec_.format.kind != FormatKind::raw,
      .may_create = may_create,
      .dry_run = spec_.output.dry_run,
      .durable = spec_.output.sync};
  return own_key_.emplace(obtain_key(request, identities_, warn_));
}

JobKey KeyChooser::in_format(const FoundKey& found, const FormatSpec& format, const Path& file) const {
  return {found.key, format.context,
          naming(key_path(file).native(), [&] { return make_format(format, found.key); }),
          found.from_envelope};
}

JobKey KeyChooser::for_input(const Path& usual_envelope, const std::function<FirstHeader()>& first_header) {
  const auto own = [&] { return in_format(own_key(false), spec_.format, spec_.key_file); };
  const Path envelope = spec_.input.envelope.empty() ? usual_envelope : spec_.input.envelope;
  if (spec_.format.kind == FormatKind::raw || (envelope.empty() && identities_.empty())) return own();

  // What the user named goes first, and a fault in a key file is reported before one in the input.
  const bool own_goes_first = has_own_key() && (!spec_.key_file.empty() || identities_.empty());
  if (own_goes_first) own();
  const FirstHeader header = first_header();
  const auto own_fits = [&] {
    return has_own_key() && header.fits(own_key(false).key, spec_.format.context);
  };
  if (own_goes_first && own_fits()) return own();
  try {
    if (const std::optional<Path> found = find_envelope(envelope, header)) {
      if (*found != envelope)
        warn_(fmt::format("warning: a job was cut off, and left the envelope of {} as {}; rename it to {}",
                          spec_.input.path.native(), found->native(), envelope.native()));
      return from_envelope(*found, header);
    }
  } catch (const Error& error) {
    if (error.code() == ExitCode::stopped || !own_fits()) throw;
  }
  if (own_fits()) return own();
  explain_missing_key(envelope, header);
}

JobKey KeyChooser::from_envelope(const Path& path, const FirstHeader& header) {
  const Key key = open_envelope(read_envelope(path), path.native(), identities_);
  if (!header.fits(key, spec_.format.context)) throw mismatched_envelope_error(path, header);
  return in_format({key, true}, spec_.format, path);
}

// There is no envelope, and the user's own key does not fit. Only their options show which of the two they
// expected to use.
void KeyChooser::explain_missing_key(const Path& envelope, const FirstHeader& header) {
  const bool is_ours =
      header.bytes.size() == cobblestone_header_bytes && !recognise_foreign_file(header.bytes);
  if (!is_ours) header.check(has_own_key() ? own_key(false).key : Key(job_key_bytes), spec_.format.context);
  if (!spec_.input.envelope.empty() || (!spec_.identities.empty() && spec_.key_file.empty()))
    throw missing_envelope_error(envelope,
                                 is_standard(spec_.input.path) ? header.name : spec_.input.path.native());
  try {
    header.check(own_key(false).key, spec_.format.context);
  } catch (const Error& error) {
    if (envelope.empty() || error.code() == ExitCode::stopped) throw;
    throw error.with_hint(fmt::format("{}; if it was encrypted to recipients, its envelope, {}, is missing",
                                      error.hint(), envelope.native()));
  }
  throw std::logic_error("a key that did not fit was accepted");
}

JobKey KeyChooser::for_output(bool resumable, bool has_unfinished_job, NewEnvelope& envelope) {
  const FormatSpec format = spec_.output_format();
  if (spec_.output.recipients.given()) {
    const Key key = job_key(resumable, has_unfinished_job, envelope);
    return {key, format.context, make_format(format, key)};
  }
  if (spec_.operation != Operation::rekey) return in_format(own_key(true), format, spec_.key_file);
  return in_format(obtain_key({.key_file = spec_.new_key_file}, identities_, warn_), format,
                   spec_.new_key_file);
}

JobKey KeyChooser::for_update() {
  const Path& tree = spec_.output.path;
  const RecipientSpec& named = spec_.output.first_recipients;
  const FirstHeader header = FirstHeader::of(tree);
  const Path usual = spec_.input.envelope.empty() ? envelope_inside(tree) : spec_.input.envelope;
  const std::optional<Path> envelope = find_envelope(usual, header);
  if (!envelope && (named.given() || !spec_.input.envelope.empty())) {
    throw missing_envelope_error(usual, tree.native())
        .with_hint(
            "name it with --envelope; a tree that was encrypted with a key file has none, and moves to "
            "recipients with rekey");
  }
  if (envelope && named.given())
    warn_(fmt::format("{} keeps the recipients that it has; rewrap changes them", tree.native()));
  if (!envelope || (has_own_key() && header.fits(own_key(false).key, spec_.format.context)))
    return in_format(own_key(false), spec_.format, spec_.key_file);
  // Anyone can make a tree for our public key, and would know the key that new files were encrypted with. So
  // an identity from the environment does not count.
  if (spec_.identities.empty() && !named.passphrase) {
    throw Error(ErrorKind::usage, tree.native(), "its key is in an envelope, which an update has to open",
                "if you made this tree yourself, add --identity FILE, or --passphrase");
  }
  return from_envelope(*envelope, header);
}

Key KeyChooser::job_key(bool resumable, bool has_unfinished_job, NewEnvelope& envelope) {
  const Path path = companion_of(spec_.output.path, "key");
  envelope.recipients = recipients_.size();
  envelope.resumed = has_unfinished_job && name_exists(path);
  KeyRecord record{Key(job_key_bytes), ""};
  if (envelope.resumed) {
    record = read_key_record(path, recipients_, key_for_record(false));
  } else {
    fill_random(record.job_key.bytes());
    // A dry run checks the recipients, but asks for no passphrase.
    if (!spec_.output.dry_run || !recipients_.empty())
      record.envelope = seal_envelope(record.job_key, recipients_, warn_);
  }
  envelope.bytes = record.envelope;
  if (resumable) {
    const Key own = key_for_record(true);
    envelope.key_record =
        naming(key_path(spec_.key_file).native(), [&] { return seal_key_record(record, recipients_, own); });
  }
  return record.job_key;
}

// In a rekey, the user's own key may be the very one that is being retired.
Key KeyChooser::key_for_record(bool may_create) {
  if (spec_.operation != Operation::rekey) return own_key(may_create).key;
  return obtain_resume_key(spec_.output.dry_run);
}

}  // namespace aes_cluster
