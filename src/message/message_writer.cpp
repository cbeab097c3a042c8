#include "message/message_writer.hpp"

#include "format/part_layout.hpp"
#include "io/folder.hpp"
#include "io/folder_abilities.hpp"
#include "io/publish.hpp"
#include "message/header_copy.hpp"
#include "message/last_part_note.hpp"

namespace aes_cluster {

// Without a size there are as many parts as can be numbered. Each is created when it is reached.
PartEnds MessageWriter::ends() const {
  return part_ends(partial_.part_chunks,
                   has_size() ? partial_.size : largest_size_in_parts(partial_.part_chunks));
}

// The file, or the folder of parts.
File MessageWriter::open_whole(int flags) const {
  return File::open(partial_.path, flags | O_NOFOLLOW, partial_.name);
}

File MessageWriter::open_part(const std::string& name) const {
  return File::open(Path(partial_.path) / name, O_RDONLY | O_NOFOLLOW, Path(partial_.name) / name);
}

void MessageWriter::create(const FileCreator& create_file) const {
  if (in_parts()) {
    if (mkdir(partial_.path.c_str(), 0700) != 0) throw file_error(partial_.name, "create it");
  } else {
    create_file ? create_file(partial_.path, partial_.name) : open_whole(O_WRONLY | O_CREAT | O_EXCL).close();
    if (partial_.in_order) wait_until_stored(partial_.path, partial_.name);
  }
  // A folder that cannot be synced is better found now than when the work is done.
  if (partial_.durable) sync_name(partial_.path);
  give_size();
}

// A job that was killed while it published may have set the input's permissions already.
void MessageWriter::reopen() const {
  set_metadata(open_whole(O_RDONLY), {.mode = in_parts() ? 0700U : 0600U});
  if (!in_parts()) return give_size();
  for (const std::string& name : names_in(partial_.path)) set_metadata(open_part(name), {});
}

void MessageWriter::give_size() const {
  if (in_parts() || !has_size() || partial_.in_order) return;
  File file = open_whole(O_WRONLY);
  file.resize(partial_.size);
  file.close();
}

std::unique_ptr<Writer> MessageWriter::open(const WriteRequest& request) {
  if (!in_parts()) {
    return partial_.open(
        request, {has_size() ? partial_.size : 0, true}, [&](int flags, const StoreMaker& maker) {
          return maker(open_whole(partial_.in_order && flags != O_RDONLY ? flags | O_TRUNC : flags));
        });
  }
  const PartEnds all = ends();
  return partial_.open(request, {part_size(all, 0), false}, [&](int flags, const StoreMaker& maker) {
    const bool writing = flags != O_RDONLY;
    const PartsAccess access{flags | O_NOFOLLOW | (writing ? O_CREAT : 0), writing && partial_.durable, true};
    return make_parts_store(partial_.path, partial_.name, all, access, maker);
  });
}

std::unique_ptr<ItemReader> MessageWriter::read_back(std::uint64_t /*index*/, std::string_view header,
                                                     const StoreMaker& maker) {
  std::unique_ptr<Store> store = in_parts()
                                     ? make_parts_store(partial_.path, partial_.name, ends(), {}, maker)
                                     : maker(open_whole(O_RDONLY));
  std::string found(header.size(), '\0');
  if (!found.empty()) store->read(0, writable_bytes(found));
  if (found != header) throw read_back_error(partial_.name);
  return std::make_unique<StoreReader>(std::move(store), unbounded);
}

std::unique_ptr<ItemReader> MessageWriter::read_unfinished(std::uint64_t /*index*/, const StoreMaker& maker) {
  if (!in_parts()) return read_with_zeros(open_whole(O_RDONLY), maker);
  return std::make_unique<StoreReader>(
      make_parts_store(partial_.path, partial_.name, ends(), {.gaps_are_zeros = true}, maker), ends().back());
}

void MessageWriter::cut(std::uint64_t /*index*/, std::uint64_t size) {
  const auto shorten = [](const Path& path, const Path& name, std::uint64_t bytes) {
    if (size_of(File::open(path, O_PATH | O_NOFOLLOW, name).status()) <= bytes) return;
    File file = File::open(path, O_WRONLY | O_NOFOLLOW, name);
    file.resize(bytes);
    file.close();
  };
  if (!in_parts()) return shorten(partial_.path, partial_.name, size);
  const PartEnds kept = part_ends(partial_.part_chunks, size);
  const std::string last = part_name(kept.size() - 1);
  shorten(Path(partial_.path) / last, Path(partial_.name) / last, part_size(kept, kept.size() - 1));
  for (const std::string& name : names_in(partial_.path)) {
    if (part_index(name).value_or(0) >= kept.size()) remove_tree(Path(partial_.path) / name);
  }
}

void MessageWriter::write_beside_parts(const char* name, std::string_view text,
                                       const Metadata& metadata) const {
  const Path path = Path(partial_.path) / name;
  remove_tree(path);  // a job that was killed while it published may have left one
  File file = File::open(path, O_WRONLY | O_CREAT | O_EXCL, Path(partial_.name) / name);
  file.write_at(0, bytes_of(text));
  file.close();
  partial_.finish_file(open_part(name), text.size(), metadata, partial_.durable);
}

void MessageWriter::complete(std::uint64_t size, std::string_view header, Coding coding, Metadata metadata,
                             const std::function<void()>& fill_folder) const {
  if (!in_parts()) return partial_.finish_file(open_whole(O_RDONLY), size, metadata, partial_.durable);
  const PartEnds written = part_ends(partial_.part_chunks, size);
  for (std::size_t i = 0; i < written.size(); ++i)
    partial_.finish_file(open_part(part_name(i)), part_size(written, i), metadata, partial_.durable);
  write_beside_parts(header_copy_name, header, metadata);
  if (coding == Coding::compressed)
    write_beside_parts(last_part_note_name, last_part_note(written.size() - 1), metadata);
  fill_folder();
  // Whoever may read the parts may enter their folder.
  metadata.mode |= 0700 | (metadata.mode & 0444) >> 2;
  const File folder = open_whole(O_RDONLY | O_DIRECTORY);
  set_metadata(folder, metadata);
  if (partial_.durable) sync_folder(folder);
}

}  // namespace aes_cluster
