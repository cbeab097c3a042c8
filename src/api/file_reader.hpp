#pragma once

#include "api/file_lanes.hpp"
#include "archive/view.hpp"
#include "io/stores.hpp"

namespace aes_cluster {

// Reads ranges of one entry into a caller's buffers, on many threads or on their GPU. Thread-safe.
class FileReader {
 public:
  // For a file or a folder of parts. If another file takes the name meanwhile, it opens that one.
  static FileReader open(const FileSettings& settings);
  // For a file within an archive.
  static FileReader open_entry(const std::shared_ptr<const ArchiveView>& view, std::uint64_t index,
                               const ShouldStop& should_stop);
  // `owner` keeps alive whatever the entry needs.
  FileReader(std::shared_ptr<const void> owner, EntryReader entry, ShouldStop should_stop)
      : owner_(std::move(owner)), entry_(std::move(entry)), should_stop_(std::move(should_stop)) {}

  [[nodiscard]] std::uint64_t size() const { return entry_.size(); }
  void read(const std::vector<Piece<Bytes>>& pieces, CallerStream stream) const;

 private:
  using MessageOpener = std::function<std::unique_ptr<ItemReader>(const StoreMaker& maker)>;

  static FileReader open_once(const FileSettings& settings);
  void read_once(const std::vector<Piece<Bytes>>& pieces, CallerStream stream,
                 ItemReader* for_large_reads) const;
  // Mapping a file, or going past the page cache, pays only for those.
  void prepare_large_reads(const Path& stored_in, const MessageOpener& open_message);

  std::shared_ptr<const void> owner_;
  const ArchiveView* view_ = nullptr;  // the owner, if it is one
  EntryReader entry_;
  ShouldStop should_stop_;
  Forecast forecast_;
  std::unique_ptr<ItemReader> for_large_reads_;  // null for a small entry
};

}  // namespace aes_cluster
