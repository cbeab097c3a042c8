#include "archive/location.hpp"

#include <unistd.h>

#include <algorithm>

#include "archive/encrypted_tree.hpp"
#include "message/header_copy.hpp"
#include "message/stored_message.hpp"
#include "message/unreadable.hpp"

namespace aes_cluster {
namespace {

PathKind kind_of_folder(const Path& folder) try {
  if (link_status_of(manifest_path(folder))) return PathKind::tree;
  const auto first = status_of(folder / part_name(0));
  const bool holds_parts = (first && S_ISREG(first->st_mode)) ||
                           folder_of(folder / "").extension() == ".parts" ||
                           link_status_of(header_copy_in(folder));
  return holds_parts ? PathKind::parts : PathKind::folder;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::permission) throw;
  return PathKind::folder;  // whoever opens it says why that fails
}

std::unique_ptr<Format> format_of(const FirstHeader& header, const Key& key, const std::string& context) {
  return header.of_manifest ? manifest_format(key, "manifest", context) : make_cobblestone(key, context);
}

std::vector<FirstHeader> headers_of_some_files(const Folder& tree) {
  constexpr std::size_t most_files = 16;
  std::vector<FirstHeader> headers;
  const auto visit = [&](const std::string& path, const FileStatus& status) {
    if (headers.size() == most_files) return false;
    if (!is_encrypted_file(path, status)) return true;
    try {
      if (const auto header = FirstHeader::if_readable(tree.name_of(path))) headers.push_back(*header);
    } catch (const Error& error) {
      if (!is_unreadable(error)) throw;
    }
    return true;
  };
  tree.walk(visit, [](const std::string& /*path*/, const Error& /*error*/) {});
  return headers;
}

FirstHeader header_of_parts(const Path& folder) try {
  const File first = File::open(folder / part_name(0), O_RDONLY);
  return {.bytes = first_bytes(first, cobblestone_header_bytes), .name = first.name(), .parts = folder};
} catch (const Error& error) {
  std::string copy = loses_header(error) ? read_header_copy(folder) : "";
  if (copy.empty()) throw;
  return {std::move(copy), header_copy_in(folder)};
}

}  // namespace

Location identify(const Path& path) {
  if (is_standard(path)) return {path, PathKind::pipe};
  const auto status = status_of(path);
  if (!status) return {path, PathKind::nothing};
  if (S_ISDIR(status->st_mode)) return {path, kind_of_folder(path)};
  return {path, S_ISREG(status->st_mode) ? PathKind::file : PathKind::pipe};
}

File Location::open_pipe() const {
  return is_standard(path) ? File::duplicate(STDIN_FILENO, "standard input") : File::open(path, O_RDONLY);
}

void Location::check_exists() const {
  if (is_parts() && !status_of(path / part_name(0))) static_cast<void>(list_parts(path));  // which says so
  if (kind != PathKind::nothing) return;
  const Path parts = Path(path) += ".parts";
  if (status_of(parts))
    throw file_error(path.native(), "open it", ENOENT)
        .with_hint("its parts are there: use --input " + parts.native());
  File::open(path, O_RDONLY).close();  // which names the cause
}

Path Location::envelope() const {
  if (is_pipe()) return {};
  if (is_folder()) return envelope_inside(path);
  std::error_code unreachable;
  const bool follows = !name_exists(envelope_beside(path)) && std::filesystem::is_symlink(path, unreachable);
  const Path real = follows ? std::filesystem::canonical(path, unreachable) : Path();
  return envelope_beside(real.empty() ? path : real);
}

FirstHeader Location::first_header(bool salvages) const {
  if (is_parts()) return header_of_parts(path);
  const auto of_files =
      salvages && is_tree() ? headers_of_some_files(Folder(path)) : std::vector<FirstHeader>();
  FirstHeader header;
  try {
    const File file = is_tree() ? open_manifest(path) : File::open(path, O_RDONLY);
    header = {first_bytes(file, cobblestone_header_bytes), file.name(), is_tree()};
  } catch (const Error&) {
    if (of_files.empty()) throw;
    header = of_files.front();
  }
  for (const FirstHeader& each : of_files) header.of_files.push_back(each.bytes);
  return header;
}

std::vector<Path> Location::stored_files() const {
  if (!is_folder()) return {path};
  std::vector<Path> files;
  const Folder folder(path);
  const auto visit = [&](const std::string& name, const FileStatus& own) {
    if (is_parts() && name == header_copy_name) return false;
    const auto status = S_ISLNK(own.st_mode) ? status_of(folder.name_of(name)) : own;  // a part may be a link
    if (status && S_ISREG(status->st_mode)) files.emplace_back(folder.name_of(name));
    return true;
  };
  folder.walk(visit, [](const std::string& /*path*/, const Error& error) { throw error; });
  return files;
}

std::optional<FirstHeader> FirstHeader::if_readable(const Path& data) try {
  return identify(data).first_header();
} catch (const Error& error) {
  if (error.system_cause() == EIO) throw;
  return std::nullopt;
}

bool FirstHeader::fits(const Key& key, const std::string& context) const {
  const auto fits_file = [&](const std::string& header) {
    return make_cobblestone(key, context)->recognises(header);
  };
  return is_cobblestone_key(key) &&
         (format_of(*this, key, context)->recognises(bytes) || std::ranges::any_of(of_files, fits_file) ||
          (!parts.empty() && fits_file(read_header_copy(parts))));
}

void FirstHeader::check(const Key& key, const std::string& context) const {
  static_cast<void>(format_of(*this, key, context)->join(bytes, Direction::decrypt, name));
}

Path envelope_beside(const Path& file) { return Path(file) += ".key.age"; }

Path envelope_inside(const Path& folder) { return name_beside_folders(folder / "aes_cluster.key.age"); }

std::optional<Path> decrypted_name(Path input, bool unpacks) {
  if (!input.has_filename()) input = input.parent_path();
  if (input.extension() == ".parts") input.replace_extension();
  if (input.extension() != ".enc") return std::nullopt;
  input.replace_extension();
  if (unpacks && input.extension() == ".tar") input.replace_extension();
  return is_standard(input) ? "." / input : input;
}

}  // namespace aes_cluster
