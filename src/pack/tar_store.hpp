#pragma once

#include <mutex>

#include "io/folder.hpp"
#include "io/posix_store.hpp"
#include "pack/pack_index.hpp"

namespace aes_cluster {

// A tree, read as the tar that its index describes. Any bytes of it can be read at any time, so the ranks and
// their lanes fill a pack in parallel, and no tar is ever written out.
class TarStore final : public Store {
 public:
  // `start` is what comes before the first member. `maker` is for the large files. The first three must
  // outlive this.
  TarStore(const Folder& root, const PackIndex& index, std::string_view start, StoreMaker maker)
      : root_(root), index_(index), start_(start), maker_(std::move(maker)) {}

  void read(std::uint64_t offset, Bytes bytes) override;
  [[nodiscard]] std::unique_ptr<Loan> lend(Range range, const Pinner& pinner) override;
  [[nodiscard]] std::optional<std::size_t> direct_buffer_offset(std::uint64_t offset) override;
  void write(std::uint64_t /*offset*/, ConstBytes /*bytes*/) override {
    throw std::logic_error("a tree is only read");
  }
  void sync() override {}
  void close() override {}

  // Throws if a file that is still open has changed. The others were checked when they were closed.
  void check_unchanged();

 private:
  [[nodiscard]] std::uint64_t member_at(std::uint64_t offset) const;
  // The large file without holes in whose data the whole range lies, if there is one.
  [[nodiscard]] std::optional<std::uint64_t> large_file_around(Range range) const;
  void read_header(std::uint64_t number, std::uint64_t offset, Bytes bytes) const;
  void read_data(std::uint64_t number, std::uint64_t offset, Bytes bytes);
  std::shared_ptr<PosixStore> large_file(std::uint64_t number);

  const Folder& root_;
  const PackIndex& index_;
  std::string_view start_;
  StoreMaker maker_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<PosixStore>> open_;  // by the entry's number
};

}  // namespace aes_cluster
