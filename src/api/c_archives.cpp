// The exported functions for archives.

#include "api/c_file_arguments.hpp"

using namespace aes_cluster;

namespace {

const ArchiveView& view_with(aes_cluster_archive* archive, std::uint64_t number) {
  const ArchiveView& view = *given(archive, "the archive").view;
  if (number >= view.size())
    throw Error(ErrorKind::usage, view.data().path.native(), fmt::format("has no entry {}", number), "");
  return view;
}

int kind_of(const Entry& entry) {
  if (entry.kind == EntryKind::folder) return AES_CLUSTER_FOLDER;
  return entry.kind == EntryKind::link ? AES_CLUSTER_LINK : AES_CLUSTER_FILE;
}

void require_kind(const ArchiveView& view, std::uint64_t number, int kind) {
  const Entry& entry = view.entry(number);
  if (kind_of(entry) == kind) return;
  const bool wants_file = kind == AES_CLUSTER_FILE;
  const std::string& name = view.data().path.native();
  throw Error(fmt::format("{}: {}: is not a {}", name, number == 0 ? "." : entry.path,
                          wants_file ? "file" : "folder"),
              {.system_cause = !wants_file                       ? ENOTDIR
                               : entry.kind == EntryKind::folder ? EISDIR
                                                                 : ELOOP,
               .path = name});
}

}  // namespace

aes_cluster_status aes_cluster_archive_open(const char* path, const aes_cluster_file_options* options,
                                            aes_cluster_archive** archive) {
  return create(archive, [&] {
    const FileSettings settings = settings_from(path, options, false);
    Console console(settings.warn);
    const Location data = identify_in_place(settings.path);
    return aes_cluster_archive{
        std::make_shared<const ArchiveView>(data, settings.key_to_read(data, console), console),
        settings.should_stop};
  });
}

aes_cluster_status aes_cluster_archive_count(aes_cluster_archive* archive, uint64_t* count) {
  return guarded([&] { given(count, "count") = view_with(archive, 0).size(); });
}

aes_cluster_status aes_cluster_archive_entry(aes_cluster_archive* archive, uint64_t number,
                                             aes_cluster_entry* entry) {
  return guarded([&] {
    const ArchiveView& view = view_with(archive, number);
    const Entry& own = view.entry(view.first_name_of(number));
    given(entry, "entry") = {view.entry(number).path.c_str(),
                             own.kind == EntryKind::link ? own.data.c_str() : "",
                             kind_of(own),
                             own.mode & 07777,
                             own.size,
                             own.modified.tv_sec,
                             narrow<std::uint32_t>(own.modified.tv_nsec)};
  });
}

aes_cluster_status aes_cluster_archive_find(aes_cluster_archive* archive, const char* path, int follow_last,
                                            uint64_t* number) {
  return guarded([&] {
    const ArchiveView& view = view_with(archive, 0);
    given(number, "number") =
        view.directory().resolve(&given(path, "the path"), follow_last != 0, view.data().path.native());
  });
}

aes_cluster_status aes_cluster_archive_list(aes_cluster_archive* archive, uint64_t folder, uint64_t* numbers,
                                            size_t capacity, uint64_t* count) {
  return guarded([&] {
    const ArchiveView& view = view_with(archive, folder);
    require_kind(view, folder, AES_CLUSTER_FOLDER);
    const std::span<const std::uint32_t> all = view.directory().entries_in(folder);
    given(count, "count") = all.size();
    if (capacity != 0)
      std::ranges::copy(all.first(std::min(capacity, all.size())), &given(numbers, "numbers"));
  });
}

aes_cluster_status aes_cluster_archive_reader(aes_cluster_archive* archive, uint64_t number, uint64_t* size,
                                              aes_cluster_reader** reader) {
  return create_reader(size, reader, [&] {
    require_kind(view_with(archive, number), number, AES_CLUSTER_FILE);
    return FileReader::open_entry(archive->view, number, archive->should_stop);
  });
}

void aes_cluster_archive_free(aes_cluster_archive* archive) { delete archive; }
