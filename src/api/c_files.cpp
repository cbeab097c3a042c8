// The exported functions for files.

#include <unistd.h>

#include "api/c_calls.hpp"
#include "api/file_reader.hpp"
#include "api/file_writer.hpp"

using namespace aes_cluster;

struct aes_cluster_writer {
  FileWriter file;
  pid_t process = getpid();
};

struct aes_cluster_reader {
  FileReader file;
};

namespace {

const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

// The caller may change its working folder while the file is open. A dash also becomes a name like any other.
Path full_path(const Path& path) { return path.empty() ? path : std::filesystem::absolute(path); }

template <class Text>
std::vector<Text> list_from(const char* const* texts) {
  std::vector<Text> list;
  for (; texts != nullptr && *texts != nullptr; ++texts) list.emplace_back(*texts);
  return list;
}

FileSettings settings_from(const char* path, const aes_cluster_file_options* given_options, bool writes) {
  const aes_cluster_file_options options =
      given_options != nullptr ? *given_options : aes_cluster_file_options{};
  const auto refuse_if = [](bool holds, const std::string& message) {
    if (holds) throw Error(ExitCode::usage, message);
  };
  refuse_if(given_options != nullptr && options.size != sizeof options,
            "the options' size is not one that this version of the library knows");
  refuse_if(given(path, "the path") == '\0', "the path is empty");
  FileSettings settings;
  settings.path = settings.output.path = full_path(path);
  settings.keys.key_file = or_empty(options.key_file);
  settings.keys.format.context = or_empty(options.context);
  settings.keys.identities = list_from<Path>(options.identities);
  (writes ? settings.output.envelope : settings.keys.envelope) = full_path(or_empty(options.envelope));
  if (writes)
    settings.output.recipients = {list_from<std::string>(options.recipients),
                                  list_from<Path>(options.recipients_files), options.passphrase != 0};
  settings.output.named_as_folder = !settings.path.has_filename();
  settings.output.force = options.force != 0;
  settings.output.sync = options.no_sync == 0;

  const RecipientSpec& recipients = settings.output.recipients;
  refuse_if(settings.keys.format.context.size() > longest_context,
            fmt::format("the context is longer than {} bytes", longest_context));
  refuse_if(options.key != nullptr && (!settings.keys.key_file.empty() || recipients.given() ||
                                       !settings.keys.identities.empty() || !settings.keys.envelope.empty()),
            "a key cannot go with a key file, recipients, identities or an envelope");
  refuse_if(recipients.passphrase && (!recipients.keys.empty() || !recipients.files.empty()),
            "a passphrase cannot go with recipients");
  refuse_if(!settings.output.envelope.empty() && !recipients.given(),
            "an envelope needs recipients or a passphrase");
  if (options.key != nullptr) settings.key = options.key->keyring->key();
  if (options.should_stop != nullptr)
    settings.should_stop = [ask = options.should_stop, user = options.user] { return ask(user) != 0; };
  if (options.warn != nullptr)
    settings.warn = [tell = options.warn, user = options.user](std::string_view text) {
      tell(std::string(text).c_str(), user);
    };
  return settings;
}

// Tells where each of a call's buffers is.
class Locator {
 public:
  template <class Span>
  Located<Span> operator()(Span bytes) const {
    return has_driver_ ? located(bytes) : Located<Span>{bytes};
  }

 private:
  bool has_driver_ = driver_is_loaded();
};

template <class Byte, class Pointer>
std::span<Byte> span_from(Pointer* data, std::size_t size) {
  if (size != 0) given(static_cast<Byte*>(data), "a buffer");
  return {static_cast<Byte*>(data), size};
}

std::unique_ptr<aes_cluster_writer> take_over(aes_cluster_writer** writer) {
  aes_cluster_writer& own =
      given(std::exchange(given(writer, "the place of the writer"), nullptr), "the writer");
  if (own.process != getpid())
    throw Error(ExitCode::usage, "a forked process cannot use its parent's writer");
  return std::unique_ptr<aes_cluster_writer>(&own);
}

}  // namespace

aes_cluster_status aes_cluster_write_file(const char* path, const aes_cluster_file_options* options,
                                          const aes_cluster_buffer* buffers, size_t count, void* stream) {
  return guarded([&] {
    std::vector<Piece<ConstBytes>> pieces;
    const Locator locate;
    std::uint64_t size = 0;
    for (const aes_cluster_buffer& buffer : span_from<const aes_cluster_buffer>(buffers, count)) {
      pieces.push_back({size, locate(span_from<const std::uint8_t>(buffer.data, buffer.size))});
      size += buffer.size;
      if (size < buffer.size) throw Error(ExitCode::usage, "the buffers are too large");
    }
    FileWriter(settings_from(path, options, true), size).write_all(std::move(pieces), {stream});
  });
}

aes_cluster_status aes_cluster_writer_open(const char* path, const aes_cluster_file_options* options,
                                           aes_cluster_writer** writer) {
  return create(writer, [&] { return FileWriter(settings_from(path, options, true), std::nullopt); });
}

aes_cluster_status aes_cluster_writer_append(aes_cluster_writer* writer, const void* data, size_t size) {
  return guarded([&] {
    // Two processes would seal different bytes under the same nonces.
    if (given(writer, "the writer").process != getpid())
      throw Error(ExitCode::usage, "a forked process cannot use its parent's writer");
    writer->file.append(located(span_from<const std::uint8_t>(data, size)));
  });
}

aes_cluster_status aes_cluster_writer_finish(aes_cluster_writer** writer) {
  return guarded([&] { take_over(writer)->file.finish(); });
}

aes_cluster_status aes_cluster_writer_finish_as(aes_cluster_writer** writer, const char* path) {
  return guarded([&] {
    const auto own = take_over(writer);
    if (given(path, "the path") == '\0') throw Error(ExitCode::usage, "the path is empty");
    own->file.finish_as(full_path(path));
  });
}

// A forked process leaves the partial file and the lock to its parent.
void aes_cluster_writer_abandon(aes_cluster_writer* writer) {
  if (writer != nullptr && writer->process == getpid()) delete writer;
}

aes_cluster_status aes_cluster_reader_open(const char* path, const aes_cluster_file_options* options,
                                           uint64_t* size, aes_cluster_reader** reader) {
  const aes_cluster_status status = create(reader, [&] {
    given(size, "size");
    return FileReader::open(settings_from(path, options, false));
  });
  if (status == AES_CLUSTER_OK) *size = (*reader)->file.size();
  return status;
}

aes_cluster_status aes_cluster_read(aes_cluster_reader* reader, const aes_cluster_range* ranges, size_t count,
                                    void* stream) {
  return guarded([&] {
    std::vector<Piece<Bytes>> pieces;
    pieces.reserve(count);
    const Locator locate;
    for (const aes_cluster_range& range : span_from<const aes_cluster_range>(ranges, count))
      pieces.push_back({range.offset, locate(span_from<std::uint8_t>(range.data, range.size))});
    given(reader, "the reader").file.read(pieces, {stream});
  });
}

void aes_cluster_reader_free(aes_cluster_reader* reader) { delete reader; }

void aes_cluster_release_buffers() { guarded(release_idle_lanes); }
