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
  [[nodiscard]] RangeSet written_units(std::uint64_t index) const;
  [[nodiscard]] RangeSet unwritten_units(std::uint64_t index) const;
  // The files that are large and pending, and for which `holds` is true.
  [[nodiscard]] std::vector<std::uint64_t> large_files_where(
      const std::function<bool(std::uint64_t)>& holds) const;

  // These count plaintext. The second is what has been written, by this job or an earlier one.
  [[nodiscard]] std::uint64_t bytes_of_item(std::uint64_t index) const;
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
