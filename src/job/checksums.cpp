#include "job/checksums.hpp"

#include <fmt/core.h>

#include "archive/entry_reader.hpp"
#include "archive/manifest_file.hpp"
#include "envelope/envelope_file.hpp"
#include "io/file_version.hpp"
#include "io/folder.hpp"
#include "io/publish.hpp"
#include "job/pass.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t hashed_step_bytes = mib;

struct Checksums {
  std::vector<std::string> names;
  std::vector<std::string> digests;
};

// As sha256sum writes it: a backslash at the start says that the name has escapes.
std::string line_of(std::string_view name, std::string_view digest) {
  std::string escaped;
  for (const char byte : name)
    escaped += byte == '\\' ? "\\\\" : byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : std::string(1, byte);
  return fmt::format("{}{}  {}\n", escaped.size() != name.size() ? "\\" : "", digest, escaped);
}

// Files to be read by their names, with the stamps that rank 0 found.
struct NamedFiles {
  std::vector<std::string> names;
  std::vector<std::string> stamps;
  std::uint64_t bytes = 0;

  void add(const std::string& name, const FileStatus& status) {
    names.push_back(name);
    stamps.push_back(stamp_of(status));
    bytes += size_of(status);
  }
  void add(const std::string& name) { add(name, File::open(name, O_PATH).status()); }
};

class ChecksumWriter {
 public:
  ChecksumWriter(const RunningJob& job, Path envelope)
      : job_(job), spec_(job.spec), team_(job.team), envelope_(std::move(envelope)) {}

  void run() {
    const bool writes = writes_ciphertext(spec_.operation);
    if (!spec_.checksums.empty()) {
      const bool in_a_stream = writes ? is_standard(spec_.output.path) : job_.is_pipe;
      save(spec_.checksums, spec_.output.public_mode,
           in_a_stream ? of_stream(writes) : of_files([&] { return ciphertext_files(); }));
    }
    // These would let anyone confirm a guess at a file, so they are private.
    if (!spec_.plaintext_checksums.empty()) {
      save(spec_.plaintext_checksums, 0600,
           job_.is_pipe ? of_stream(!writes)
           : writes     ? of_files([&] { return plaintext_files(); })
                        : by_decrypting());
    }
  }

 private:
  using Digester = std::function<std::string(std::uint64_t number)>;

  [[nodiscard]] Checksums of_stream(bool of_output) const {
    return {{"-"}, {of_output ? job_.output_digest->finish() : job_.input.digests().whole}};
  }

  [[nodiscard]] NamedFiles ciphertext_files() const {
    const bool writes = writes_ciphertext(spec_.operation);
    const Location data = identify(writes ? spec_.output.target() : spec_.input.path);
    NamedFiles files;
    if (data.is_tree()) {
      // Whatever else lies in the tree is no part of it, and has not been authenticated.
      const Manifest written =
          writes ? read_own_manifest(open_manifest(data.path), job_.keys.output) : Manifest();
      files.add(manifest_path(data.path));
      for (const Entry& entry : (writes ? written : job_.work.manifest).entries) {
        if (entry.is_file()) files.add(data.path / entry.encrypted_path());
      }
    } else {
      for (const Path& file : data.stored_files()) files.add(file);
    }

    // A job that writes has just made the envelope, unless it has added to a tree.
    const Path envelope = !writes || (data.is_tree() && envelope_.empty())
                              ? find_envelope(spec_.keys.envelope_of(data), data.first_header()).value_or("")
                              : envelope_;
    if (!envelope.empty() && std::ranges::count(files.names, envelope.native()) == 0) files.add(envelope);
    return files;
  }

  // Each must still be the file that was encrypted.
  [[nodiscard]] NamedFiles plaintext_files() const {
    if (job_.work.is_message() && !spec_.input.packs)
      return {{spec_.input.path}, {job_.work.stamp}, job_.bytes_of_item(0)};
    NamedFiles files;
    Folder root(spec_.input.path);
    root.follow_links(spec_.input.follows_links);
    for (const Entry* entry : job_.input.plain_files(job_.work)) {
      const auto status = root.status_of(entry->path);
      if (!status || !entry->same_version(Entry::from("", entry->kind, *status)))
        throw changed_error(root.name_of(entry->path));
      files.add(root.name_of(entry->path), *status);
    }
    return files;
  }

  Checksums of_files(const std::function<NamedFiles()>& find) {
    NamedFiles files;
    team_.lead([&] { files = find(); });
    team_.share(files.names, files.stamps);
    std::vector<std::string> digests = digest_all(files.names.size(), files.bytes, [&](std::uint64_t i) {
      thread_local std::vector<std::uint8_t> buffer(hashed_step_bytes);
      const File file = File::open(files.names[i], O_RDONLY);
      Sha256 digest;
      for (std::uint64_t at = 0, count = hashed_step_bytes; count == hashed_step_bytes; at += count) {
        count = file.read_up_to(at, buffer);
        digest.add(Bytes(buffer).first(count));
        note_progress(count);
      }
      if (stamp_of(file.status()) != files.stamps[i]) throw changed_error(file.name());
      if (has_writer(file)) throw open_for_writing_error(file.name());
      return digest.finish();
    });
    return {std::move(files.names), std::move(digests)};
  }

  // The names are those of the original, or else those that decrypting would give.
  Checksums by_decrypting() {
    const WorkList& work = job_.work;
    const bool has_original =
        team_.leads() && !spec_.input.against.empty() && !identify(spec_.input.against).is_pipe();
    const Path root = has_original ? spec_.input.against
                                   : decrypted_name(spec_.input.path, work.shape == Shape::pack)
                                         .value_or(work.is_message() ? "-" : ".");
    Checksums sums;
    std::vector<std::uint64_t> files;
    std::uint64_t bytes = 0;
    for (std::uint64_t i = 0; team_.leads() && i < work.size(); ++i) {
      if (!work.is_wanted(i, EntryKind::file)) continue;
      files.push_back(i);
      bytes += job_.bytes_of_item(i);
      sums.names.push_back(work.is_message() ? root : root / work.entry(i).path);
    }
    team_.share(files);
    sums.digests =
        digest_all(files.size(), bytes, [&](std::uint64_t i) { return digest_of_entry(files[i]); });
    return sums;
  }

  std::string digest_of_entry(std::uint64_t index) {
    thread_local std::vector<std::uint8_t> buffer(hashed_step_bytes);
    const EntryReader reader(*job_.input.archive(), job_.work, index, *job_.keys.input.format);
    Sha256 digest;
    for (std::uint64_t at = 0; at < reader.size(); at += hashed_step_bytes) {
      const Bytes some = Bytes(buffer).first(std::min(hashed_step_bytes, reader.size() - at));
      reader.read(at, some);
      digest.add(some);
      note_progress(some.size());
    }
    static_cast<void>(reader.check_unchanged());  // a change that leaves no trace would fail the tags
    return digest.finish();
  }

  void note_progress(std::uint64_t bytes) {
    team_.check_goes_on(job_.work.name);
    team_.add_progress(bytes);
  }

  // The ranks take the numbers in turn. One whose host still sees an old file leaves it to rank 0. `bytes`
  // is the size of them all, for rank 0's progress.
  std::vector<std::string> digest_all(std::uint64_t count, std::uint64_t bytes, const Digester& digest_of) {
    std::vector<std::string> digests(count);
    const unsigned readers = job_.workers.readers();
    const auto digest_one = [&](std::uint64_t i) {
      try {
        if (digests[i].empty()) digests[i] = digest_of(i);
      } catch (const Error& error) {
        if (team_.leads() || error.code() == ExitCode::stopped) throw;
      }
    };
    const auto fill = [&](unsigned ranks) {
      if (in_turn(team_, ranks, threads_for(job_, team_.communicator().cores()), count,
                  digest_one)(unbounded))
        return;
      if (team_.halted()) throw Halted();
      throw stopped_error(job_.work.name);
    };
    team_.reset_progress();
    job_.console.begin_progress("computing checksums", bytes);
    team_.together([&] { fill(readers); }, [&](std::uint64_t done) { job_.console.show_progress(done); });

    const auto rank = narrow<unsigned>(team_.rank());
    std::map<std::uint64_t, std::string> own;
    for (std::uint64_t i = rank; rank != 0 && rank < readers && i < count; i += readers)
      own.emplace(i, digests[i]);
    for (const std::string& report : team_.communicator().gather(serialize(own))) {
      deserialize(report, own);
      for (auto& [i, digest] : own) digests.at(i) = std::move(digest);
    }
    team_.lead([&] { fill(1); });
    return digests;
  }

  void save(const Path& path, mode_t mode, const Checksums& sums) {
    team_.lead([&] {
      std::string text;
      for (std::size_t i = 0; i < sums.names.size(); ++i) text += line_of(sums.names[i], sums.digests[i]);
      write_whole(path, bytes_of(text), mode,
                  {.replace = spec_.output.force || spec_.output.updates, .durable = spec_.output.sync});
    });
  }

  const RunningJob& job_;
  const JobSpec& spec_;
  Team& team_;
  Path envelope_;
};

}  // namespace

void write_checksums(const RunningJob& job, const Path& new_envelope) {
  if (job.spec.checksums.empty() && job.spec.plaintext_checksums.empty()) return;
  if (job.team.count(!job.work.failures.empty()) != 0)
    return job.console.warn("warning: no checksums were written, since the job had failures");
  try {
    ChecksumWriter(job, new_envelope).run();
  } catch (const SharedError& error) {
    const Error plain = error.code() != ExitCode::stopped
                            ? Error(error)
                            : Error(ErrorKind::stopped, job.work.name, "stopped by a signal", "");
    throw SharedError(
        plain.with_hint("only the checksums are lost; the job itself is done, and verify can list them"));
  }
}

}  // namespace aes_cluster
