#include "io/stores.hpp"

#include "io/direct_store.hpp"
#include "io/file_system.hpp"
#include "io/mapped_store.hpp"
#include "io/parts.hpp"

namespace aes_cluster {
namespace {

// Below these sizes, `auto` keeps to pread and pwrite.
constexpr std::uint64_t large_job_bytes = 256 * mib;
constexpr std::uint64_t smallest_mapped_bytes = 256 * mib;
constexpr std::uint64_t smallest_direct_bytes = 8 * mib;
constexpr std::uint64_t smallest_direct_fragment_bytes = mib;

// `auto` chooses O_DIRECT only on a local disk. Network file systems differ too much in how well they do it.
bool direct_may_pay(const Stores& stores, const File& place, std::uint64_t file_bytes) {
  if (stores.fragment_bytes != 0 && stores.fragment_bytes < smallest_direct_fragment_bytes) return false;
  return stores.job_bytes >= large_job_bytes && file_bytes >= smallest_direct_bytes &&
         is_on_local_disk(place) && !is_on_volatile_storage(place);
}

bool reads_direct(const Stores& stores, const File& file) {
  if (stores.read_mode != ReadMode::automatic) return stores.read_mode == ReadMode::direct;
  return direct_may_pay(stores, file, size_of(file.status())) && is_mostly_uncached(file);
}

// Without a sync to wait for, the page cache takes the bytes faster than the disk would.
bool writes_direct(const Stores& stores, const File& folder, std::uint64_t file_bytes) {
  if (stores.write_mode != WriteMode::automatic) return stores.write_mode == WriteMode::direct;
  return stores.durable && direct_may_pay(stores, folder, file_bytes);
}

bool writes_mapped(const Stores& stores, const File& folder, std::uint64_t file_bytes) {
  // Hosts that map one network file would overwrite each other's halves of a page.
  if (stores.write_mode == WriteMode::mapped) return stores.ranks == 1 || is_on_local_disk(folder);
  return stores.write_mode == WriteMode::automatic && file_bytes >= smallest_mapped_bytes &&
         stores.ranks * stores.cores >= 4 && is_on_local_disk(folder);
}

StoreMaker maker_of(const std::function<std::unique_ptr<PosixStore>(File, bool)>& make, bool durable) {
  return [make, durable](File file) { return make(std::move(file), durable); };
}

}  // namespace

StoreMaker Stores::for_reading() const {
  if (through_mpi) return maker_of(through_mpi, false);
  if (read_mode == ReadMode::pread) return posix_maker();
  return [stores = *this](File file) {
    return reads_direct(stores, file) ? make_direct_store(std::move(file), false)
                                      : posix_maker()(std::move(file));
  };
}

Stores::ForWriting Stores::for_writing(const File& folder, const WrittenFile& file) const {
  // On NFS, a part of a page written to a file that is open for reading may go out as the whole page.
  const int flags = file.reads_too ? O_RDWR : O_WRONLY;
  if (through_mpi) return {flags, maker_of(through_mpi, durable)};
  if (file.in_order) return {flags, posix_maker(durable)};
  if (writes_direct(*this, folder, file.size)) return {flags, maker_of(make_direct_store, durable)};
  if (file.has_size && file.size != 0 && writes_mapped(*this, folder, file.size))
    return {O_RDWR, maker_of(make_mapped_store, durable)};
  return {flags, posix_maker(durable)};
}

bool Stores::expects_direct(const Path& input, const Path& output) const try {
  if (through_mpi) return false;
  if (!output.empty() && writes_direct(*this, File::open(folder_of(output), O_PATH), job_bytes)) return true;
  if (input.empty() || (read_mode == ReadMode::automatic && job_bytes < large_job_bytes)) return false;
  const auto status = status_of(input);
  return reads_direct(
      *this, File::open(status && S_ISDIR(status->st_mode) ? input / part_name(0) : input, O_RDONLY));
} catch (const Error&) {
  return false;  // the job meets the same fault when it opens the file, and reports it then
}

}  // namespace aes_cluster
