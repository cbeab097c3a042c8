#include "envelope/inspection.hpp"

#include <unistd.h>

#include "archive/entry_reader.hpp"
#include "archive/tree_member.hpp"
#include "envelope/envelope_file.hpp"
#include "keys/derive.hpp"
#include "keys/key_source.hpp"
#include "message/stored_message.hpp"

namespace aes_cluster {
namespace {

std::vector<Path> usual_key_files() {
  std::vector<Path> files;
  if (const auto path = environment_key_path()) files.push_back(*path);
  if (const auto path = default_key_path(); path && path != environment_key_path() && name_exists(*path))
    files.push_back(*path);
  return files;
}

class Inspector {
 public:
  Inspector(const InspectionSpec& spec, Console& console)
      : spec_(spec),
        console_(console),
        warn_([&console](std::string_view text) { console.warn(text); }),
        identities_(spec.identities) {}

  Inspection run() {
    if (!spec_.input.empty()) look_at_input();
    if (!found_.envelope.empty()) envelope_ = read_envelope(found_.envelope);
    found_.recipient_types = recipient_types(envelope_);
    for (const Path& path : spec_.key_files.empty() ? usual_key_files() : spec_.key_files)
      try_key({path}, [&] { return obtain_key({.key_file = path}, identities_, warn_); });
    if (!envelope_.empty() && !needs_passphrase(envelope_)) {
      for (const Path& path : identities_.paths()) try_identity(path);
    }
    if (fitting_) measure(*fitting_);
    return found_;
  }

 private:
  void look_at_input() {
    data_ = identify(spec_.input);
    if (data_.is_folder()) {
      found_.kind = data_.is_parts()               ? DataKind::parts
                    : data_.kind == PathKind::tree ? DataKind::tree
                                                   : DataKind::folder;
      if (found_.kind == DataKind::folder) return;
    }
    const FirstHeader& header = header_.emplace(data_.is_pipe() ? piped_header() : data_.first_header());
    if (data_.is_parts()) found_.parts = list_parts(data_.path).size();

    found_.envelope =
        find_envelope(spec_.envelope.empty() ? envelope_to_open(data_) : spec_.envelope, header).value_or("");
    if (!spec_.envelope.empty() && found_.envelope.empty())
      throw missing_envelope_error(spec_.envelope, header.name);
    const auto foreign =
        found_.kind == DataKind::unknown ? recognise_foreign_file(header.bytes) : std::nullopt;
    if (!foreign) return;
    if (is_age_file(header.bytes) && spec_.input.filename().native().find(".key.age") != std::string::npos) {
      found_.kind = DataKind::envelope;
      found_.envelope = spec_.input;
      header_.reset();
    } else {
      found_.kind = DataKind::foreign;
      found_.foreign = foreign->what;
    }
  }

  [[nodiscard]] FirstHeader piped_header() const {
    const File pipe = data_.open_pipe();
    std::string bytes(cobblestone_header_bytes, '\0');
    bytes.resize(pipe.read_next(writable_bytes(bytes)));
    return {bytes, pipe.name()};
  }

  void try_identity(const Path& path) {
    try_key({path, true}, [&] {
      Identities alone({path});
      return FoundKey{open_envelope(envelope_, found_.envelope.native(), alone, warn_).key, true};
    });
  }

  // One bad file among many must not hide the good one.
  void try_key(TriedKey tried, const std::function<FoundKey()>& obtain) {
    try {
      const FoundKey found = obtain();
      tried.fingerprint = fingerprint_of(found.key);
      tried.bits = 8 * found.key.size();
      const bool fits = header_ && header_->fits(found.key, spec_.context);
      tried.opens = fits || (found_.kind == DataKind::envelope && tried.is_identity);
      if (fits) fitting_ = found;
    } catch (const Error& error) {
      if (error.code() == ExitCode::stopped) throw;
      tried.failure = error;
    }
    found_.keys.push_back(std::move(tried));
  }

  void measure(const FoundKey& found) {
    const JobKey key{found.key, spec_.context, make_cobblestone(found.key, spec_.context),
                     found.from_envelope};
    if (!data_.is_folder()) found_.kind = DataKind::file;
    if (data_.kind != PathKind::tree && key.format->recognises(header_.value().bytes))
      found_.is_compressed =
          key.format->join(header_->bytes, Direction::decrypt, header_->name).coding == Coding::compressed;
    if (data_.is_pipe()) return;

    const Shape shape = shape_of(data_, key);
    if (shape != Shape::encrypted_tree) found_.is_pack = shape == Shape::pack;
    const std::unique_ptr<Archive> archive = open_archive(data_, shape, {.only_lists = true});
    try {
      const Contents contents = archive->list(key, console_);
      if (!contents.is_message()) count_files(contents);
      if (shape != Shape::encrypted_tree) measure_message(*archive, contents, key);
    } catch (const Error& error) {
      if (shape == Shape::encrypted_tree || error.code() != ExitCode::damaged) throw;
      console_.warn(error);
      found_.complete = false;
    }
  }

  // Each name of a file counts, as it does in a tree.
  void count_files(const Contents& contents) {
    std::uint64_t bytes = 0;
    std::uint64_t files = 0;
    for (const Entry& entry : contents.manifest.entries) {
      bytes += entry.size;
      files += entry.kind == EntryKind::file || entry.kind == EntryKind::hard_link ? 1 : 0;
    }
    found_.plaintext_bytes = bytes;
    found_.files = files;
    found_.is_compressed =
        contents.plan.expands || std::ranges::any_of(contents.manifest.entries, &Entry::is_compressed);
    found_.complete = contents.manifest.complete;
  }

  // Throws if nothing tells how long the message was.
  void measure_message(const Archive& archive, const Contents& contents, const JobKey& key) {
    if (contents.plan.truncated()) throw truncation_error(contents.name, contents.plan);
    // A pack's index gives its size. For any other message, only the last chunk proves it.
    if (contents.is_message() && !data_.is_parts()) {
      const EntryReader reader(archive, contents, 0, *key.format);
      std::array<std::uint8_t, 1> last{};
      if (reader.size() != 0) reader.read(reader.size() - 1, last);
    }
    found_.plaintext_bytes = contents.plan.available();
    const PartCount parts = archive.count_parts();
    if (data_.is_parts()) {
      found_.parts = parts.total - parts.missing;
      found_.missing_parts = parts.missing;
    }
    if (!parts.sizes_fit || !data_.is_parts()) found_.complete = parts.sizes_fit;
  }

  const InspectionSpec& spec_;
  Console& console_;
  Warn warn_;
  Identities identities_;
  Inspection found_;
  std::optional<FirstHeader> header_;
  Location data_;
  std::string envelope_;
  std::optional<FoundKey> fitting_;
};

}  // namespace

Inspection inspect(const InspectionSpec& spec, Console& console) { return Inspector(spec, console).run(); }

}  // namespace aes_cluster
