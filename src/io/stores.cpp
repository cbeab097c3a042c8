#include "io/stores.hpp"

#include "io/direct_store.hpp"
#include "io/file_system.hpp"
#include "io/lending_store.hpp"
#include "io/mapped_store.hpp"
#include "io/parts.hpp"

namespace aes_cluster {
namespace {

// Below these sizes, `auto` keeps to pread and pwrite.
constexpr std::uint64_t large_job_bytes = 256 * mib;
constexpr std::uint64_t smallest_mapped_bytes = 256 * mib;
constexpr std::uint64_t smallest_file_bytes = 8 * mib;
constexpr std::uint64_t smallest_direct_fragment_bytes = mib;

// `auto` chooses O_DIRECT or a mapping only on a local disk. Network file systems differ too much in how well
// they do either.
bool is_large_and_local(const Stores& stores, const File& place, std::uint64_t file_bytes) {
  return stores.job_bytes >= large_job_bytes && file_bytes >= smallest_file_bytes && is_on_local_disk(place);
}

bool direct_may_pay(const Stores& stores, const File& place, std::uint64_t file_bytes) {
  if (stores.fragment_bytes != 0 && stores.fragment_bytes < smallest_direct_fragment_bytes) return false;
  return is_large_and_local(stores, place, file_bytes) && !is_on_volatile_storage(place);
}

// Never `automatic`.
ReadMode read_mode_for(const Stores& stores, const File& file) {
  if (stores.read_mode != ReadMode::automatic) return stores.read_mode;
  const std::uint64_t file_bytes = size_of(file.status());
  if (!is_large_and_local(stores, file, file_bytes)) return ReadMode::pread;
  if (!is_mostly_uncached(file)) return can_map_for_free(file) ? ReadMode::mapped : ReadMode::pread;
  return direct_may_pay(stores, file, file_bytes) ? ReadMode::direct : ReadMode::pread;
}

// Without a sync to wait for, the page cache takes the bytes faster than the disk would.
bool writes_direct(const Stores& stores, const File& folder, std::uint64_t file_bytes) {
  if (stores.write_mode != WriteMode::automatic) return stores.write_mode == WriteMode::direct;
  return stores.durable && direct_may_pay(stores, folder, file_bytes);
}

// Whether a file's writers would spend long waiting for its lock.
bool is_large_and_crowded(const Stores& stores, std::uint64_t file_bytes) {
  return file_bytes >= smallest_mapped_bytes && stores.ranks * stores.cores >= 4;
}

bool writes_mapped(const Stores& stores, const File& folder, std::uint64_t file_bytes) {
  // Hosts that map one network file would overwrite each other's halves of a page.
  if (stores.write_mode == WriteMode::mapped) return stores.ranks == 1 || is_on_local_disk(folder);
  return stores.write_mode == WriteMode::automatic && is_large_and_crowded(stores, file_bytes) &&
         is_on_local_disk(folder);
}

StoreMaker maker_of(const std::function<std::unique_ptr<PosixStore>(File, bool)>& make, bool durable) {
  return [make, durable](File file) { return make(std::move(file), durable); };
}

}  // namespace

StoreMaker Stores::for_reading() const {
  if (through_mpi) return maker_of(through_mpi, false);
  if (read_mode == ReadMode::pread) return posix_maker();
  return [stores = *this](File file) {
    const ReadMode mode = read_mode_for(stores, file);
    if (mode == ReadMode::direct) return make_direct_store(std::move(file), false);
    return mode == ReadMode::mapped ? make_lending_store(std::move(file)) : posix_maker()(std::move(file));
  };
}

Stores::ForWriting Stores::for_writing(const File& folder, const WrittenFile& file) const {
  // On NFS, a part of a page written to a file that is open for reading may go out as the whole page.
  const int flags = file.reads_too ? O_RDWR : O_WRONLY;
  if (through_mpi) {
    // That lets it map the file, to make its pages.
    const bool makes_pages = file.has_size && is_in_memory(folder) && is_large_and_crowded(*this, file.size);
    return {makes_pages ? O_RDWR : flags, maker_of(through_mpi, durable)};
  }
  if (file.in_order) return {flags, posix_maker(durable)};
  if (writes_direct(*this, folder, file.size)) return {flags, maker_of(make_direct_store, durable)};
  if (file.has_size && file.size != 0 && writes_mapped(*this, folder, file.size))
    return {O_RDWR, maker_of(make_mapped_store, durable)};
  return {flags, posix_maker(durable)};
}

Forecast Stores::forecast(const Path& input, const Path& output) const try {
  if (through_mpi) return {};
  const bool direct_output =
      !output.empty() && writes_direct(*this, File::open(folder_of(output), O_PATH), job_bytes);
  if (input.empty() || (read_mode == ReadMode::automatic && job_bytes < large_job_bytes))
    return {.direct_io = direct_output};
  const auto status = status_of(input);
  const File file = File::open(status && S_ISDIR(status->st_mode) ? input / part_name(0) : input, O_RDONLY);
  const ReadMode mode = read_mode_for(*this, file);
  return {direct_output || mode == ReadMode::direct, mode == ReadMode::mapped, is_in_memory(file)};
} catch (const Error&) {
  return {};  // the job meets the same fault when it opens the file, and reports it then
}

}  // namespace aes_cluster
