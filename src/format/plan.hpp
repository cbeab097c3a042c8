#pragma once

#include "format/task.hpp"

namespace aes_cluster {

// Compressed data is expanded a frame at a time, and none holds more than this.
constexpr std::uint64_t largest_frame_bytes = 4 * mib;
constexpr std::uint64_t largest_frame_units = largest_frame_bytes / chunk_bytes;

// A run of units, with its place in the input and in the output.
struct Fragment {
  Task task;
  Range input;                // in the input file
  Range output;               // in the output file
  std::uint64_t skipped = 0;  // bytes of the task's output that lie before a requested range
  bool expands = false;       // as in its plan

  // ECB: fills the task's input, past what was read, as PKCS #7 does.
  void pad(Bytes buffer) const {
    const std::uint64_t count = task.input_bytes - input.size();
    std::ranges::fill(buffer.subspan(input.size(), count), static_cast<std::uint8_t>(count));
  }

  [[nodiscard]] Range units() const { return {task.first_unit, task.first_unit + task.units()}; }
  [[nodiscard]] std::uint64_t plaintext_bytes() const {
    return std::min({input.size(), output.size(), task.plaintext_bytes()});
  }
};

// Where each unit of one message lies in the input and in the output.
struct Plan {
  Cipher cipher;
  std::uint64_t input_start = 0;   // the size of the input's header
  std::uint64_t output_start = 0;  // and of the output's
  std::uint64_t input_bytes = 0;   // after the header
  // For ECB, the bytes added to the input when encrypting, or dropped from the output when decrypting.
  std::uint64_t padding = 0;
  Range window{0, unbounded};  // the part of the cipher's output that is wanted
  // The message is compressed, and this is the plan of one that holds its data as it is. So the units and the
  // output are right, but the input lies elsewhere, and only a reader that expands it can give its fragments.
  bool expands = false;

  // A sealed message always ends in a short chunk. If the input has no room for that chunk's tag, it was cut.
  [[nodiscard]] bool truncated() const;
  // The whole message as one task. The last bytes of a truncated input, too few to hold a tag, are left out.
  [[nodiscard]] Task whole() const;
  // The size of the cipher's whole output, whatever the window.
  [[nodiscard]] std::uint64_t available() const;
  // The units that the window needs.
  [[nodiscard]] Range units() const;
  [[nodiscard]] Fragment fragment(Range of_units) const;
  // Fragments are cheapest if they end at multiples of this.
  [[nodiscard]] std::uint64_t grain_units() const { return expands ? largest_frame_units : 1; }
  // The unit that gives this byte of the output file. The byte must lie after the header.
  [[nodiscard]] std::uint64_t unit_at_output(std::uint64_t offset) const;
  // Whether a sealed message is complete once its fragments have been written up to this offset. The size of
  // the input need not be known.
  [[nodiscard]] bool sealing_ends_at(std::uint64_t offset) const;
  [[nodiscard]] std::uint64_t input_size() const { return input_start + input_bytes; }
  [[nodiscard]] std::uint64_t output_size() const { return fragment(units()).output.end; }
  [[nodiscard]] std::uint64_t plaintext_bytes(const RangeSet& of_units) const;

  // No key is sent.
  static auto fields(auto& self) {
    return std::tie(self.cipher.mode, self.input_start, self.output_start, self.input_bytes, self.padding,
                    self.window, self.expands);
  }
};

}  // namespace aes_cluster
