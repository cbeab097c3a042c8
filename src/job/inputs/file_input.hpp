#pragma once

#include "io/file_version.hpp"
#include "job/inputs/input.hpp"

namespace aes_cluster {

// One regular file. It is also how verify reads the original.
class FileInput : public Input {
 public:
  // `role` is what refusals call it, such as "the input".
  FileInput(InputSpec spec, Operation operation, std::string role)
      : spec_(std::move(spec)), operation_(operation), role_(std::move(role)) {}

  void open(ProtectedPaths& paths) override;
  FirstHeader first_header() override { return FirstHeader::of(spec_.path); }
  WorkList list(const JobKey& key, Console& console) override;
  [[nodiscard]] std::string describe() const override { return seen_.identity.text(); }
  bool join(const std::string& description) override;
  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) override;

  [[nodiscard]] virtual std::unique_ptr<Store> open_store(const StoreMaker& maker) const;
  [[nodiscard]] std::uint64_t size() const { return seen_.size; }
  // As for ItemReader.
  [[nodiscard]] bool check_unchanged() const;

 protected:
  // What lay under the path when this rank looked.
  struct Snapshot {
    FileIdentity identity;
    FileStatus status{};
    std::uint64_t size = 0;
    bool has_writer = false;
  };

  [[nodiscard]] virtual Snapshot examine() const;
  // The file that holds the header, and whose permissions and time the output takes.
  [[nodiscard]] virtual Path first_file() const { return spec_.path; }
  // Sets the plan's size.
  virtual void measure(WorkList& work, Console& console);
  [[nodiscard]] bool verifying() const { return operation_ == Operation::verify; }
  [[nodiscard]] bool tolerates_damage() const { return spec_.salvage || verifying(); }

  InputSpec spec_;
  Snapshot seen_;

 private:
  void read_padding(Plan& plan) const;
  void check_range(const Plan& plan) const;

  Operation operation_;
  std::string role_;
};

std::unique_ptr<FileInput> make_parts_input(const JobSpec& spec);

}  // namespace aes_cluster
