#include "job/inspection.hpp"

#include <unistd.h>

#include "core/stop.hpp"
#include "format/envelope.hpp"
#include "io/parts.hpp"
#include "job/inputs/strangers_tree.hpp"
#include "keys/derive.hpp"
#include "keys/key_source.hpp"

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
    const auto status = is_standard(spec_.input) ? std::nullopt : status_of(spec_.input);
    const bool is_pipe = is_standard(spec_.input) || (status && S_ISFIFO(status->st_mode));
    if (status && S_ISDIR(status->st_mode)) {
      found_.kind = holds_parts(spec_.input)                  ? DataKind::parts
                    : name_exists(manifest_path(spec_.input)) ? DataKind::tree
                                                              : DataKind::folder;
      if (found_.kind == DataKind::folder) return;
    }
    const FirstHeader& header = header_.emplace(is_pipe ? piped_header() : FirstHeader::of(spec_.input));
    if (status && S_ISREG(status->st_mode)) stored_bytes_ = size_of(*status);
    if (found_.kind == DataKind::parts) add_up_parts();
    const Path usual = is_pipe ? "" : envelope_of(spec_.input);
    found_.envelope = find_envelope(spec_.envelope.empty() ? usual : spec_.envelope, header).value_or("");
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
    const File pipe = is_standard(spec_.input) ? File::duplicate(STDIN_FILENO, "standard input")
                                               : File::open(spec_.input, O_RDONLY);
    std::string bytes(cobblestone_header_bytes, '\0');
    bytes.resize(pipe.read_next(writable_bytes(bytes), [&] {
      if (stop_requested()) throw stopped_error(pipe.name());
    }));
    return {bytes, pipe.name()};
  }

  void add_up_parts() {
    std::uint64_t parts = 0;
    std::uint64_t bytes = 0;
    for (const std::string& name : names_in(spec_.input)) {
      const auto status = part_index(name) ? status_of(spec_.input / name) : std::nullopt;
      parts += status ? 1 : 0;
      bytes += status ? size_of(*status) : 0;
    }
    found_.parts = parts;
    stored_bytes_ = bytes;
  }

  void try_identity(const Path& path) {
    try_key({path, true}, [&] {
      Identities alone({path});
      return FoundKey{open_envelope(envelope_, found_.envelope.native(), alone), true};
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
    if (found_.kind == DataKind::tree) {
      const JobKey key{found.key, spec_.context, nullptr, found.from_envelope};
      const Manifest manifest = read_tree_manifest(Folder(spec_.input), open_manifest(spec_.input), key);
      std::uint64_t bytes = 0;
      for (const Entry& entry : manifest.entries) bytes += entry.size;
      found_.plaintext_bytes = bytes;
      found_.files = std::ranges::count(manifest.entries, EntryKind::file, &Entry::kind);
      found_.complete = manifest.complete;
      return;
    }
    if (found_.kind != DataKind::parts) found_.kind = DataKind::file;
    if (!stored_bytes_) return;
    Plan plan = cobblestone_layout(Direction::decrypt, 0);
    set_input_size(plan, *stored_bytes_, spec_.input.native());
    found_.plaintext_bytes = plan.available();
  }

  const InspectionSpec& spec_;
  Warn warn_;
  Identities identities_;
  Inspection found_;
  std::optional<FirstHeader> header_;
  std::optional<std::uint64_t> stored_bytes_;
  std::string envelope_;
  std::optional<FoundKey> fitting_;
};

}  // namespace

Inspection inspect(const InspectionSpec& spec, Console& console) { return Inspector(spec, console).run(); }

}  // namespace aes_cluster
