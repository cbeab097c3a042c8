#pragma once

// What a job is asked to do. The settings have been checked against each other already. An empty path or a
// zero means that the user gave none.

#include <optional>

#include "core/names.hpp"
#include "cuda/designs/design.hpp"
#include "format/format.hpp"
#include "io/stores.hpp"
#include "keys/recipients.hpp"
#include "mpi/mpi_store.hpp"
#include "mpi/transport.hpp"
#include "pipeline/gpu_role.hpp"
#include "pipeline/tuning.hpp"

namespace aes_cluster {

// Each enumeration is in the order of the names that users type.
enum class Operation { encrypt, decrypt, verify, rekey };
enum class Backend { automatic, gpu, cpu };

constexpr std::array<std::string_view, 4> names_of(Operation /*kind*/) {
  return {"encrypt", "decrypt", "verify", "rekey"};
}
constexpr std::array<std::string_view, 3> names_of(Backend /*kind*/) { return {"auto", "gpu", "cpu"}; }

constexpr bool writes_ciphertext(Operation operation) {
  return operation == Operation::encrypt || operation == Operation::rekey;
}

// That in which the input is read.
constexpr Direction direction_of(Operation operation) {
  return operation == Operation::encrypt ? Direction::encrypt : Direction::decrypt;
}

struct InputSpec {
  Path path;
  Path files_from{};
  Path against{};   // for verify: the original
  Path envelope{};  // if it is not in its usual place
  std::optional<Range> range{};
  bool salvage = false;
  bool packs = false;    // the tree is encrypted as one tar
  bool unpacks = false;  // the input is a pack, whose tree is wanted
};

// The name that decrypting gives to this input by default, or nothing if it has no usual name.
std::optional<Path> decrypted_name(Path input, bool unpacks);

struct OutputSpec {
  Path path;                     // the default is filled in; empty for verify
  bool named_as_folder = false;  // the user wrote it with a final slash
  std::uint64_t split_bytes = 0;
  Striping striping;
  RecipientSpec recipients;
  Path envelope;          // if it is not to have its usual place
  bool verifies = false;  // it is read back before it is published
  bool force = false;
  bool resume = false;
  bool updates = false;  // a finished tree is brought up to date; this sets `resume` too
  bool deletes = false;
  RecipientSpec first_recipients;  // those given to an update of a tree that exists, and so keeps its own
  bool sync = true;
  bool dry_run = false;
  mode_t public_mode = 0644;  // what the user's umask gives a new file

  [[nodiscard]] bool has_name() const { return !path.empty() && !is_standard(path); }
  // The names that the finished output may take.
  [[nodiscard]] Path target() const { return Path(path) += split_bytes != 0 ? ".parts" : ""; }
  [[nodiscard]] Path salvage_target() const { return Path(path) += ".salvaged"; }
};

struct EngineSpec {
  Backend backend = Backend::automatic;
  std::string kernel = "auto";
  unsigned block_threads = 0;
  PipelinePreset preset;  // a design's, with the host memory and the stream order that the user chose
  LaneSettings lanes;
  GpuJudge judge = gpu_role;  // tests pass in one that does not go by the clock
};

struct StorageSpec {
  Transport transport = Transport::automatic;
  ReadMode read_mode = ReadMode::automatic;
  WriteMode write_mode = WriteMode::automatic;
};

// Grouped by subject, so that the code for one subject can take just its group.
struct JobSpec {
  Operation operation = Operation::encrypt;
  InputSpec input;
  OutputSpec output;
  FormatSpec format;
  EngineSpec engine;
  StorageSpec storage;
  double checkpoint_seconds = 30;
  Path key_file;
  std::vector<Path> identities;
  Path new_key_file;  // these two are for rekey
  std::string new_context;
  Path config;      // the job must not write over it
  Path timing_log;  // one that the user named, which is checked before the work and written after it
  Path checksums;   // so are these two
  Path plaintext_checksums;

  [[nodiscard]] FormatSpec output_format() const {
    return operation == Operation::rekey ? FormatSpec{.context = new_context} : format;
  }
};

}  // namespace aes_cluster
