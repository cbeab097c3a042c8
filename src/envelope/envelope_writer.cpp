#include "envelope/envelope_writer.hpp"

#include <fmt/core.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/openssl.hpp"
#include "envelope/envelope_file.hpp"
#include "io/folder.hpp"
#include "io/publish.hpp"
#include "io/time_of_writing.hpp"
#include "io/writers.hpp"
#include "keys/age.hpp"

namespace aes_cluster {
namespace {

// Jobs on different outputs may have been given one --envelope, so each needs a temporary name of its own.
Path temporary_for(const Path& envelope, const FirstHeader& header) {
  return spare_envelope(envelope, header) += "-new";
}

// A tree or a folder of parts holds its envelope, unless the user has named another place. This is empty
// then.
Path place_outside(const OutputPlace& place) {
  const bool lies_beside = place.spec.envelope.empty() && place.form == Form::file && !place.holds_plaintext;
  return lies_beside ? envelope_beside(place.spec.path) : place.spec.envelope;
}

// Only a recipient can tell from an envelope's bytes which data it opens. So one whose name does not tell
// either gets an extended attribute, where its file system has those, with the digest of its data's header.
constexpr const char* data_attribute = "user.aes_cluster.for";

bool has_name_of_its_own(const OutputPlace& place) {
  const Path& envelope = place.spec.envelope;
  const Path usual = envelope_beside(place.spec.path);
  std::error_code unreachable;
  return !envelope.empty() &&
         (envelope.filename() != usual.filename() ||
          !std::filesystem::equivalent(folder_of(envelope), folder_of(usual), unreachable));
}

void note_its_data(const Path& envelope, const FirstHeader& header) {
  const std::string digest = sha256_hex(header.bytes);
  // A failure loses no key, since an envelope is always copied before it is replaced.
  static_cast<void>(setxattr(envelope.c_str(), data_attribute, digest.data(), digest.size(), 0));
}

// For an envelope that exists. Nothing can be known of where a stream goes.
bool is_for_other_data(const OutputPlace& place) {
  if (place.form == Form::stream || !has_name_of_its_own(place)) return false;
  const Path& envelope = place.spec.envelope;
  const auto replaced = FirstHeader::if_readable(place.spec.target());
  if (!replaced) return true;
  const std::string digest = sha256_hex(replaced->bytes);
  std::string noted(digest.size(), '\0');
  if (getxattr(envelope.c_str(), data_attribute, noted.data(), noted.size()) > 0) return noted != digest;
  const Path named_for = Path(envelope).replace_extension().replace_extension();
  return envelope == envelope_inside(envelope.parent_path()) ||
         (envelope == envelope_beside(named_for) && name_exists(named_for));
}

}  // namespace

Path envelope_path_of(const OutputPlace& place) {
  if (!place.spec.recipients.given()) return {};
  const Path outside = place_outside(place);
  return outside.empty() ? envelope_inside(place.spec.target()) : outside;
}

void check_envelope_may_be_written(const OutputPlace& place, ProtectedPaths paths) {
  const Path outside = place_outside(place);
  if (!place.spec.recipients.given() || outside.empty()) return;
  place.form == Form::stream ? paths.add_open(STDOUT_FILENO, "the output")
                             : paths.add(place.spec.target(), "the output");
  paths.check(outside);
  check_vacant(outside, true);
  if (access(folder_of(outside).c_str(), W_OK | X_OK) != 0) throw file_error(outside.native(), "create it");
}

void check_envelope_is_vacant(const OutputPlace& place, Console& console) {
  const Path outside = place_outside(place);
  if (outside.empty() || !name_exists(outside)) return;
  if (!place.spec.recipients.given()) {
    // It is left alone, since the user may have put the key in use there themselves.
    std::error_code unreachable;
    if (std::filesystem::equivalent(outside, place.key_file, unreachable)) return;
    return console.warn(fmt::format(
        "warning: {}: this job has no recipients, so that envelope is not its own, and is left as it is",
        outside.native()));
  }
  if (size_of(File::open(outside, O_RDONLY).status()) > envelope_limit ||
      !is_age_file(read_envelope(outside))) {
    throw Error(ErrorKind::exists, outside.native(), "already exists, and is not an envelope",
                "move it away; --force does not change this");
  }
  const bool is_anothers = is_for_other_data(place);
  if (is_anothers || !place.spec.force) {
    throw Error(ErrorKind::exists, outside.native(),
                "already exists, and may hold the only key to other data",
                is_anothers ? "each output has a key of its own, so choose another name for its envelope; if "
                              "no copy of that other data is left, delete this one"
                            : "move it to where that data is, or choose another name, or add --force");
  }
}

EnvelopeWriter::EnvelopeWriter(const OutputPlace& place, Console& console)
    : place_(place), spec_(place.spec), console_(console), outside_(place_outside(place)) {
  if (lies_outside() && !(spec_.has_name() && EnvelopeLock::is_that_of(outside_, spec_.path)))
    lock_.emplace(outside_, spec_.resume);
}

void EnvelopeWriter::clear_up(const std::vector<Path>& leftover_partials) const {
  if (outside_.empty()) return;
  if (const auto published = FirstHeader::if_readable(spec_.target())) settle_envelope(outside_, *published);
  for (const Path& partial : leftover_partials) {
    const auto status = link_status_of(partial);
    // A second link is the name under which it was published.
    if (!status || (S_ISREG(status->st_mode) && status->st_nlink > 1)) continue;
    if (const auto header = FirstHeader::if_readable(partial)) withdraw(*header);
  }
}

// Removes the envelope of data that never got its name.
void EnvelopeWriter::withdraw(const FirstHeader& header) const {
  const Path spare = spare_envelope(outside_, header);
  remove_tree(temporary_for(outside_, header));
  if (!name_exists(spare)) return;
  if (name_exists(outside_) && read_envelope(outside_) == read_envelope(spare)) remove_tree(outside_);
  remove_tree(spare);
}

// Returns whether an older envelope has the name.
bool EnvelopeWriter::make_room() const {
  if (lock_) lock_->check_now();
  if (!name_exists(outside_)) return false;
  check_envelope_is_vacant(place_, console_);
  const Path kept = keep_old_envelope(outside_, read_envelope(outside_));
  console_.warn(
      fmt::format("warning: {}: the old envelope is kept as {}; delete that when no copy of its data is left",
                  outside_.native(), kept.native()));
  return true;
}

void EnvelopeWriter::write(const Path& path, const Path& temporary, std::string_view bytes,
                           const Metadata& data, bool replace) const {
  remove_tree(temporary);
  write_whole(path, temporary, bytes_of(bytes), envelope_metadata(data),
              {.replace = replace, .durable = spec_.sync, .may_link = false});
  if (!spec_.verifies) return;
  File::open(path, O_RDONLY).drop_cache();
  if (read_envelope(path) != bytes) throw read_back_error(path.native());
}

void EnvelopeWriter::write_into(const Path& folder, std::string_view bytes, const Metadata& data,
                                bool published) const {
  if (!spec_.recipients.given() || (lies_outside() && !published)) return;
  const Path path = lies_outside() ? outside_ : envelope_inside(folder);
  if (!published || !name_exists(path))
    return write(path, companion_of(path, "new"), bytes, data, !published);
  if (read_envelope(path) == bytes) return;
  const Path kept = keep_old_envelope(envelope_beside(spec_.path), bytes);
  console_.warn(fmt::format(
      "warning: {}: has changed since the tree was made, and is left as it is. The first envelope "
      "is kept as {}; delete that if rewrap made the change",
      path.native(), kept.native()));
}

void EnvelopeWriter::publish_with(const Path& partial, const FirstHeader& header, std::string_view bytes,
                                  const Metadata& data, bool keeps_partial,
                                  const std::function<void()>& name_data) const {
  if (!lies_outside()) return name_data();
  const Path spare = spare_envelope(outside_, header);
  const Path temporary = temporary_for(outside_, header);
  const auto write_as = [&](const Path& path, bool replace) {
    write(path, temporary, bytes, data, replace);
    if (has_name_of_its_own(place_)) note_its_data(path, header);
  };
  write_as(spare, true);
  try {
    const bool replaces = make_room();
    // Unless older data still needs the usual name, the envelope takes that too before the data takes its
    // own.
    const bool goes_first = !replaces || !name_exists(spec_.target());
    if (goes_first) write_as(outside_, replaces);
    name_data();
    if (goes_first) return remove_tree(spare);
    publish(spare, outside_,
            {.replace = true, .durable = spec_.sync, .irrevocable = true, .may_link = false});
  } catch (const Error& error) {
    const auto named = FirstHeader::if_readable(spec_.target());
    if (keeps_partial || !name_exists(partial) || (named && named->bytes == header.bytes))
      throw error.with_hint(fmt::format("{}; {}", error.hint(), say_where(header)));
    withdraw(header);
    throw;
  }
}

bool EnvelopeWriter::is_saved(const FirstHeader& header) const {
  return !lies_outside() || name_exists(spare_envelope(outside_, header));
}

std::string EnvelopeWriter::say_where(const FirstHeader& header) const {
  if (!lies_outside()) return "";
  return "its envelope is " + find_envelope(outside_, header).value_or(outside_).native();
}

void EnvelopeWriter::write_for_stream(std::string_view bytes) const {
  if (!lies_outside()) return;
  const Metadata data{.mode = spec_.public_mode, .modified = time_of_writing({outside_})};
  const bool replaces = make_room();
  write(outside_, companion_of(outside_, "new-" + new_id()), bytes, data, replaces);
}

}  // namespace aes_cluster
