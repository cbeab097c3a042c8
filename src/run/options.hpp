#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/names.hpp"
#include "cuda/designs/design.hpp"
#include "format/format.hpp"
#include "format/task.hpp"
#include "io/file.hpp"
#include "mpi/mpi_store.hpp"

namespace aes_cluster {

// Each enumeration is in the order of the names that users type.
enum class Operation { encrypt, decrypt, verify };
enum class FormatKind { cobblestone, raw };
enum class Backend { automatic, gpu, cpu };
enum class Transport { automatic, mpiio, scatter, posix };
enum class WriteMode { automatic, pwrite, mapped };

constexpr std::array<std::string_view, 3> names_of(Operation /*kind*/) {
  return {"encrypt", "decrypt", "verify"};
}
constexpr std::array<std::string_view, 2> names_of(FormatKind /*kind*/) { return {"cobblestone", "raw"}; }
constexpr std::array<std::string_view, 3> names_of(Backend /*kind*/) { return {"auto", "gpu", "cpu"}; }
constexpr std::array<std::string_view, 4> names_of(Transport /*kind*/) {
  return {"auto", "mpiio", "scatter", "posix"};
}
constexpr std::array<std::string_view, 3> names_of(WriteMode /*kind*/) {
  return {"auto", "pwrite", "mapped"};
}

// "-": standard input or output.
inline bool is_standard(const Path& path) { return path == "-"; }

// One job's settings, already checked against each other. An empty path or a zero means "not given".
struct Options {
  Operation operation = Operation::encrypt;
  Path input;
  Path output;                    // the default is filled in; empty for verify
  bool output_is_folder = false;  // it was written with a final slash
  Path against;
  Path files_from;
  Path key_file;
  Path config;

  FormatKind format = FormatKind::cobblestone;
  std::string context;
  RawCipher cipher = RawCipher::aes_ctr;
  Block iv{};
  std::uint64_t split_bytes = 0;
  std::optional<Range> range;
  bool salvage = false;

  Backend backend = Backend::automatic;
  std::string kernel = "auto";
  unsigned block_threads = 0;
  PipelinePreset preset;  // a design's, but for the memory and the order that the user chose
  Transport transport = Transport::automatic;
  WriteMode write_mode = WriteMode::automatic;
  Striping striping;
  std::uint64_t fragment_bytes = 0;
  unsigned streams = 0;
  unsigned threads = 0;
  bool overlap = true;

  bool dry_run = false;
  bool force = false;
  bool resume = false;
  bool sync = true;
  double checkpoint_seconds = 30;

  Path timings;
  bool timings_by_default = false;  // the user did not ask for the log, so losing it is only a warning
  mode_t log_mode = 0644;
  bool json = false;

  [[nodiscard]] Direction direction() const {
    return operation == Operation::encrypt ? Direction::encrypt : Direction::decrypt;
  }
};

}  // namespace aes_cluster
