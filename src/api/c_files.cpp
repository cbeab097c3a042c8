// The exported functions for files.

#include <unistd.h>

#include "api/c_file_arguments.hpp"
#include "api/file_writer.hpp"

using namespace aes_cluster;

struct aes_cluster_writer {
  FileWriter file;
  pid_t process = getpid();
};

namespace {

// Two processes would seal different bytes under the same nonces.
aes_cluster_writer* of_this_process(aes_cluster_writer* writer) {
  if (given(writer, "the writer").process != getpid())
    throw Error(ExitCode::usage, "a forked process cannot use its parent's writer");
  return writer;
}

std::unique_ptr<aes_cluster_writer> take_over(aes_cluster_writer** writer) {
  return std::unique_ptr<aes_cluster_writer>(
      of_this_process(std::exchange(given(writer, "the place of the writer"), nullptr)));
}

}  // namespace

aes_cluster_status aes_cluster_write_file(const char* path, const aes_cluster_file_options* options,
                                          const aes_cluster_buffer* buffers, size_t count, void* stream) {
  return guarded([&] {
    std::vector<Piece<ConstBytes>> pieces = pieces_from(buffers, count);
    FileWriter file(settings_from(path, options, true), size_of(pieces));
    file.write_all(std::move(pieces), {stream});
  });
}

aes_cluster_status aes_cluster_writer_open(const char* path, const aes_cluster_file_options* options,
                                           aes_cluster_writer** writer) {
  return create(writer, [&] { return FileWriter(settings_from(path, options, true), std::nullopt); });
}

aes_cluster_status aes_cluster_writer_append(aes_cluster_writer* writer, const void* data, size_t size) {
  return guarded(
      [&] { of_this_process(writer)->file.append(located(span_from<const std::uint8_t>(data, size))); });
}

aes_cluster_status aes_cluster_writer_finish(aes_cluster_writer** writer) {
  return guarded([&] { take_over(writer)->file.finish(); });
}

aes_cluster_status aes_cluster_writer_finish_as(aes_cluster_writer** writer, const char* path) {
  return guarded([&] { take_over(writer)->file.finish_as(path_from(path)); });
}

// A forked process leaves the partial file and the lock to its parent.
void aes_cluster_writer_abandon(aes_cluster_writer* writer) {
  if (writer != nullptr && writer->process == getpid()) delete writer;
}

aes_cluster_status aes_cluster_reader_open(const char* path, const aes_cluster_file_options* options,
                                           uint64_t* size, aes_cluster_reader** reader) {
  return create_reader(size, reader, [&] { return FileReader::open(settings_from(path, options, false)); });
}

aes_cluster_status aes_cluster_read(aes_cluster_reader* reader, const aes_cluster_range* ranges, size_t count,
                                    void* stream) {
  return guarded([&] {
    const std::vector<Piece<Bytes>> pieces = pieces_from(ranges, count);
    given(reader, "the reader").file.read(pieces, {stream});
  });
}

void aes_cluster_reader_free(aes_cluster_reader* reader) { delete reader; }

void aes_cluster_release_buffers() { guarded(release_idle_lanes); }
