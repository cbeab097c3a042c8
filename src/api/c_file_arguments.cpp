#include "api/c_file_arguments.hpp"

namespace aes_cluster {
namespace {

template <class Text>
std::vector<Text> list_from(const char* const* texts) {
  std::vector<Text> list;
  for (; texts != nullptr && *texts != nullptr; ++texts) list.emplace_back(*texts);
  return list;
}

// Finds out where each buffer lives.
template <class Span>
std::vector<Piece<Span>> all_located(std::vector<Piece<Span>> pieces) {
  if (!driver_is_loaded()) return pieces;
  for (Piece<Span>& piece : pieces) piece.buffer = located(piece.buffer.bytes);
  return pieces;
}

}  // namespace

Path path_from(const char* path) {
  if (given(path, "the path") == '\0') throw Error(ExitCode::usage, "the path is empty");
  return std::filesystem::absolute(path);
}

FileSettings settings_from(const char* path, const aes_cluster_file_options* given_options, bool writes) {
  const aes_cluster_file_options options =
      given_options != nullptr ? *given_options : aes_cluster_file_options{};
  const auto refuse_if = [](bool holds, const std::string& message) {
    if (holds) throw Error(ExitCode::usage, message);
  };
  refuse_if(given_options != nullptr && options.size != sizeof options,
            "the options' size is not one that this version of the library knows");
  FileSettings settings;
  settings.path = settings.output.path = path_from(path);
  settings.keys.key_file = or_empty(options.key_file);
  settings.keys.format.context = context_from(options.context);
  settings.keys.identities = list_from<Path>(options.identities);
  if (*or_empty(options.envelope) != '\0')
    (writes ? settings.output.envelope : settings.keys.envelope) = path_from(options.envelope);
  if (writes)
    settings.output.recipients = {list_from<std::string>(options.recipients),
                                  list_from<Path>(options.recipients_files), options.passphrase != 0};
  settings.output.named_as_folder = !settings.path.has_filename();
  settings.output.force = options.force != 0;
  settings.output.sync = options.no_sync == 0;

  const RecipientSpec& recipients = settings.output.recipients;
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

std::vector<Piece<ConstBytes>> pieces_from(const aes_cluster_buffer* buffers, std::size_t count) {
  std::vector<Piece<ConstBytes>> pieces;
  std::uint64_t size = 0;
  for (const aes_cluster_buffer& buffer : span_from<const aes_cluster_buffer>(buffers, count)) {
    pieces.push_back({size, {span_from<const std::uint8_t>(buffer.data, buffer.size)}});
    size += buffer.size;
    if (size < buffer.size) throw Error(ExitCode::usage, "the buffers are too large");
  }
  return all_located(std::move(pieces));
}

std::vector<Piece<Bytes>> pieces_from(const aes_cluster_range* ranges, std::size_t count) {
  std::vector<Piece<Bytes>> pieces;
  pieces.reserve(count);
  for (const aes_cluster_range& range : span_from<const aes_cluster_range>(ranges, count))
    pieces.push_back({range.offset, {span_from<std::uint8_t>(range.data, range.size)}});
  return all_located(std::move(pieces));
}

}  // namespace aes_cluster
