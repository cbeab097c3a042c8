#include "bench/shared_copy.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <bit>

#include "bench/parallel.hpp"
#include "core/openssl.hpp"
#include "io/publish.hpp"
#include "mpi/transport.hpp"

namespace aes_cluster::bench {
namespace {

// One direction of a link is idle while the first pieces are read and the last are written, so they must be a
// small part of a share.
constexpr std::uint64_t fewest_pieces_a_rank = 128;
constexpr std::uint64_t smallest_piece_bytes = 512 * kib, largest_piece_bytes = 4 * mib;
constexpr std::uint64_t pieces_between_samples = 32;

std::uint64_t piece_bytes_for(const BenchSettings& settings, std::uint64_t bytes_a_rank) {
  if (settings.fragment_size != 0)
    return std::min(settings.fragment_size, std::max(bytes_a_rank, smallest_piece_bytes)) / page_bytes() *
           page_bytes();
  return std::clamp(std::bit_floor(bytes_a_rank / fewest_pieces_a_rank), smallest_piece_bytes,
                    largest_piece_bytes);
}

void create_with_size(const Path& path, std::uint64_t size) {
  File file = File::open(path, O_WRONLY | O_CREAT | O_EXCL);
  file.resize(size);
  file.close();
}

// A removed file keeps its space while any host remembers it, and an emptied one does not.
bool discard(const Path& path) {
  return (truncate(path.c_str(), 0) == 0 && unlink(path.c_str()) == 0) || errno == ENOENT;
}

void discard_or_throw(const Path& path) {
  if (!discard(path)) throw file_error(path.native(), "remove it");
}

}  // namespace

SharedCopy::SharedCopy(Team& team, const BenchSettings& settings, std::uint64_t size, unsigned thread_limit)
    : team_(team),
      size_(size),
      piece_bytes_(piece_bytes_for(settings, size / narrow<unsigned>(team.size()))),
      source_(Path(settings.directory) / (".aes_cluster-bench-" + new_id())) {
  team.share(source_);
  step([&] { buffers_ = HostBuffer::pageable(2 * piece_bytes_ * thread_limit); });
}

// Only after a failure is there anything left, and that failure is the news.
SharedCopy::~SharedCopy() {
  if (!team_.leads()) return;
  for (const Path& path : {source_, copy_path()}) static_cast<void>(discard(path));
}

bool SharedCopy::create() {
  team_.lead([&] { create_with_size(source_, size_); });
  const TransportChoice choice = choose_transport(Transport::automatic, {}, team_, [&] {
    return name_exists(source_) ? std::nullopt : std::optional(source_.native());
  });
  if (choice.working_ranks != team_.size()) return false;
  step([&] {
    File file = File::open(source_, O_WRONLY);
    each_piece(1, [&](Range piece, Bytes buffer) {
      fill_random(buffer.first(piece.size()));
      file.write_at(piece.begin, buffer.first(piece.size()));
    });
    file.sync();
    file.close();
  });
  return true;
}

double SharedCopy::run(const CopyWay& way) {
  team_.lead([&] { discard_or_throw(copy_path()); });
  ++copies_;
  team_.lead([&] { create_with_size(copy_path(), size_); });
  step([&] { File::open(source_, O_RDONLY).drop_cache(); });

  const Stores stores{.read_mode = way.read_mode, .write_mode = way.write_mode, .durable = true};
  const std::uint64_t start_ns = now_ns();
  step([&] {
    const std::unique_ptr<Store> from = stores.for_reading()(File::open(source_, O_RDONLY));
    const Stores::ForWriting writing =
        stores.for_writing(File::open(folder_of(source_), O_PATH), {.size = size_, .has_size = true});
    const std::unique_ptr<Store> to = writing.maker(File::open(copy_path(), writing.flags));
    each_piece(way.threads, [&](Range piece, Bytes buffer) {
      const std::unique_ptr<Loan> loan = from->lend(piece, {});
      if (!loan) from->read(piece.begin, buffer.first(piece.size()));
      to->write(piece.begin, loan ? loan->bytes() : buffer.first(piece.size()));
      if (loan && !loan->intact()) throw file_error(source_.native(), "read it", EIO);
    });
    to->sync();
    to->close();
  });
  return to_seconds(now_ns() - start_ns);
}

void SharedCopy::check() {
  step([&] {
    const File source = File::open(source_, O_RDONLY);
    const File copy = File::open(copy_path(), O_RDONLY);
    copy.drop_cache();
    const Range own = share();
    each_piece(1, [&](Range piece, Bytes buffer) {
      if ((piece.begin - own.begin) / piece_bytes_ % pieces_between_samples != 0 && piece.end != own.end)
        return;
      source.read_at(piece.begin, buffer.first(piece.size()));
      copy.read_at(piece.begin, buffer.last(piece.size()));
      if (text_of(buffer.first(piece.size())) == text_of(buffer.last(piece.size()))) return;
      throw Error(ErrorKind::failure, folder_of(source_).native(),
                  fmt::format("a copy differs from its source after byte {}", piece.begin),
                  "have this storage checked");
    });
  });
}

void SharedCopy::remove() {
  team_.lead([&] {
    for (const Path& path : {source_, copy_path()}) discard_or_throw(path);
  });
}

// Each copy gives a rank the next share. So it reads what another rank has last touched, which a cache that
// ignores our request to forget the file cannot hold either.
Range SharedCopy::share() const {
  const auto ranks = narrow<unsigned>(team_.size());
  const Range pieces =
      share_of(divide_up(size_, piece_bytes_), (narrow<unsigned>(team_.rank()) + copies_) % ranks, ranks);
  return overlap({pieces.begin * piece_bytes_, pieces.end * piece_bytes_}, {0, size_});
}

// Each copy has a name of its own, since other hosts may remember what the last name led to.
Path SharedCopy::copy_path() const { return fmt::format("{}-{}", source_.native(), copies_); }

// The buffer has room for two pieces.
void SharedCopy::each_piece(unsigned threads, const std::function<void(Range piece, Bytes buffer)>& work) {
  const Range own = share();
  for_each_piece(own.size(), piece_bytes_, threads, [&](unsigned thread, Range piece) {
    if (team_.halted()) throw Halted();
    if (team_.stopping()) return;
    work({own.begin + piece.begin, own.begin + piece.end},
         buffers_.value().bytes().subspan(2 * piece_bytes_ * thread, 2 * piece_bytes_));
  });
}

void SharedCopy::step(const Team::Step& action) {
  team_.together(action);
  if (team_.stop_agreed()) throw SharedError({ExitCode::stopped, "stopped by a signal"});
}

}  // namespace aes_cluster::bench
