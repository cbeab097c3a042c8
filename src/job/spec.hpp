#pragma once

#include "compression/frames.hpp"
// What a job is asked to do. The settings have been checked against each other already. An empty path or a
// zero means that the user gave none.

#include <optional>

#include "cuda/designs/design.hpp"
#include "envelope/key_spec.hpp"
#include "envelope/output_spec.hpp"
#include "inputs/input_spec.hpp"
#include "io/stores.hpp"
#include "mpi/mpi_store.hpp"
#include "mpi/transport.hpp"
#include "pipeline/gpu_role.hpp"
#include "pipeline/tuning.hpp"

namespace aes_cluster {

// In the order of the names that users type.
enum class Backend { automatic, gpu, cpu };
constexpr std::array<std::string_view, 3> names_of(Backend /*kind*/) { return {"auto", "gpu", "cpu"}; }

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
  Striping striping;
};

struct CompressionSpec {
  bool wanted = false;
  unsigned level = 0;  // if the user gave one, only libzstd will do

  [[nodiscard]] unsigned level_of_cores() const { return level != 0 ? level : usual_compression_level; }
  [[nodiscard]] Coding coding() const { return wanted ? Coding::compressed : Coding::plain; }
};

// Grouped by subject, so that the code for one subject can take just its group.
struct JobSpec {
  Operation operation = Operation::encrypt;
  InputSpec input;
  OutputSpec output;
  KeySpec keys;
  EngineSpec engine;
  StorageSpec storage;
  CompressionSpec compression;
  double checkpoint_seconds = 30;
  Path config;      // the job must not write over it
  Path timing_log;  // one that the user named, which is checked before the work and written after it
  Path checksums;   // so are these two
  Path plaintext_checksums;

  [[nodiscard]] FormatSpec output_format() const {
    return operation == Operation::rekey ? FormatSpec{.context = keys.new_context} : keys.format;
  }
};

}  // namespace aes_cluster
