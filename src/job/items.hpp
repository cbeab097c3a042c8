#pragma once

#include "envelope/key_chooser.hpp"
#include "inputs/input.hpp"
#include "job/spec.hpp"

namespace aes_cluster {

// A job's list, with the units and the bytes of each item.
struct Items {
  const JobSpec& spec;
  WorkList& work;
  Input& input;
  bool is_pipe = false;  // then its one item is read once, in order, and has a size only at the end

  // A file's sizes and offsets. The key in it counts for nothing.
  [[nodiscard]] Plan layout_of(std::uint64_t index) const;
  // Whether the item's output is a stream that a job makes, or has made, of its input. No second job need
  // come to the same bytes, so they are checked by expanding them.
  [[nodiscard]] bool compresses(std::uint64_t index) const;
  // Whether any file that is wanted has to be expanded.
  [[nodiscard]] bool expands_any() const;
  // The size of its output, once that is known. Until then it is the size without compression.
  [[nodiscard]] std::uint64_t output_bytes_of(std::uint64_t index) const;

  [[nodiscard]] RangeSet written_units(std::uint64_t index) const;
  [[nodiscard]] RangeSet unwritten_units(std::uint64_t index) const;
  // Those that are written, or in a leftover.
  [[nodiscard]] RangeSet saved_units(std::uint64_t index) const;
  // The files that are large and pending, and for which `holds` is true.
  [[nodiscard]] std::vector<std::uint64_t> large_files_where(
      const std::function<bool(std::uint64_t)>& holds) const;

  // These count plaintext. The second is unbounded for a pipe, which has no size until it has ended. The
  // third is what has been written, by this job or an earlier one.
  [[nodiscard]] std::uint64_t bytes_of_item(std::uint64_t index) const;
  [[nodiscard]] std::uint64_t expected_bytes(std::uint64_t index) const {
    return is_pipe ? unbounded : bytes_of_item(index);
  }
  [[nodiscard]] std::uint64_t written_bytes() const;
  [[nodiscard]] std::uint64_t wanted_bytes() const;
};

// The two keys of a job. Each is empty where its side is plaintext.
struct JobKeys {
  JobKey input;
  OutputKey output;

  // The one that the job's records are kept under, and that its summary names.
  [[nodiscard]] const JobKey& main() const { return output.format ? output : input; }
};

}  // namespace aes_cluster
