#pragma once

#include "format/format.hpp"
#include "io/parts.hpp"
#include "message/partial_output.hpp"

namespace aes_cluster {

// Writes one message, or its plaintext, to a partial output: a file, or a folder of parts.
class MessageWriter final : public Destination {
 public:
  explicit MessageWriter(PartialOutput partial) : partial_(std::move(partial)) {}

  // One rank calls one of these two first. The second takes up what a stopped job wrote.
  using FileCreator = std::function<void(const Path& path, const std::string& name)>;
  void create(const FileCreator& create_file = {}) const;
  void reopen() const;

  [[nodiscard]] std::unique_ptr<Writer> open(const WriteRequest& request) override;
  [[nodiscard]] std::unique_ptr<ItemReader> read_back(std::uint64_t index, std::string_view header,
                                                      const StoreMaker& maker) override;
  [[nodiscard]] std::unique_ptr<ItemReader> read_unfinished(std::uint64_t index,
                                                            const StoreMaker& maker) override;
  void cut(std::uint64_t index, std::uint64_t size) override;
  [[nodiscard]] std::string name_of(std::uint64_t /*index*/) const override { return partial_.name; }

  // That rank calls this last. It checks the size, and sets the metadata. A folder of parts gets a copy of
  // `header` and, if they are compressed, a note of the last. `fill_folder` may add more before it is closed
  // to writing.
  void complete(std::uint64_t size, std::string_view header, Coding coding, Metadata metadata,
                const std::function<void()>& fill_folder) const;

  [[nodiscard]] bool has_size() const { return partial_.size != unbounded; }

 private:
  [[nodiscard]] bool in_parts() const { return partial_.part_chunks != 0; }
  [[nodiscard]] PartEnds ends() const;
  [[nodiscard]] File open_whole(int flags) const;
  [[nodiscard]] File open_part(const std::string& name) const;
  void give_size() const;
  void write_beside_parts(const char* name, std::string_view text, const Metadata& metadata) const;

  PartialOutput partial_;
};

}  // namespace aes_cluster
