#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/json_answer.hpp"
#include "compression/frames.hpp"
#include "core/error.hpp"
#include "core/host.hpp"
#include "core/openssl.hpp"
#include "core/units.hpp"
#include "cuda/gpu.hpp"
#include "job/spec.hpp"
#include "timing/timing_log.hpp"

namespace aes_cluster {
namespace {

Json describe_gpus(const GpuList& survey) {
  Json gpus = Json::array();
  for (const GpuInfo& gpu : survey.gpus) {
    gpus.push_back({{"name", gpu.name},
                    {"compute_capability", gpu.compute_capability},
                    {"multiprocessors", gpu.multiprocessors},
                    {"memory_bytes", gpu.memory_bytes},
                    {"shared_bytes_per_block", gpu.shared_bytes_per_block}});
  }
  return gpus;
}

Json describe_design(const std::optional<Design>& design) {
  if (!design) return nullptr;
  return {{"cipher", name_of(raw_cipher_of(design->mode))},
          {"block_threads", design->block_threads},
          {"streams", design->pipeline.streams},
          {"host_memory", name_of(design->pipeline.host_memory)},
          {"stream_order", name_of(design->pipeline.stream_order)}};
}

void describe_compressors(Json& info) {
  info["zstd"] = zstd_version();
  info["nvcomp"] = nullptr;
  try {
    info["nvcomp"] = load_nvcomp();
  } catch (const Error& error) {
    info["why_no_nvcomp"] = error.what();
  }
}

// `places` holds one JSON object from each rank.
Json describe(const std::vector<std::string>& places, const GpuList& survey) {
  Json info{{"version", AES_CLUSTER_VERSION}, {"cuda", nullptr},
            {"mpi", mpi_version()},           {"openssl", openssl_version()},
            {"hdf5", hdf5_version()},         {"ranks", places.size()},
            {"placement", Json::array()},     {"gpus", describe_gpus(survey)},
            {"kernels", Json::array()}};
  if (!cuda_version().empty()) info["cuda"] = cuda_version();
  describe_compressors(info);
  if (survey.gpus.empty()) info["why_no_gpu"] = survey.why_none;
  for (const std::string& place : places) info["placement"].push_back(Json::parse(place));
  for (const KernelInfo& kernel : list_kernels()) {
    info["kernels"].push_back({{"name", kernel.name},
                               {"summary", kernel.summary},
                               {"authenticates", kernel.does(Mode::seal)},
                               {"design", describe_design(kernel.design)}});
  }
  return info;
}

std::string as_text(const Json& info, const GpuList& survey) {
  const auto text = [](const Json& value) { return value.is_null() ? "none" : value.get<std::string>(); };
  std::string lines = fmt::format("aes_cluster {}\nCUDA {}; {}; OpenSSL {}; HDF5 {}\nranks: {}\n",
                                  text(info["version"]), text(info["cuda"]), text(info["mpi"]),
                                  text(info["openssl"]), text(info["hdf5"]), info["placement"].size());
  std::size_t rank = 0;
  for (const Json& place : info["placement"]) {
    lines += fmt::format("  {}: host {}, cores {}, GPU {}\n", rank++, text(place["host"]),
                         place["cores"].get<unsigned>(), text(place["gpu"]));
  }
  lines += fmt::format("GPUs: {}\n",
                       survey.gpus.empty() ? "none: " + survey.why_none : std::to_string(survey.gpus.size()));
  for (const GpuInfo& gpu : survey.gpus) {
    lines += fmt::format("  {}, sm_{}, {} SMs, {}\n", gpu.name, gpu.compute_capability, gpu.multiprocessors,
                         show_size(gpu.memory_bytes));
  }
  lines += fmt::format("compression: libzstd {}; nvCOMP {}{}\n", text(info["zstd"]), text(info["nvcomp"]),
                       info.contains("why_no_nvcomp") ? ": " + text(info["why_no_nvcomp"]) : "");
  lines += fmt::format("kernels:{}\n", info["kernels"].empty() ? " none" : "");
  std::string designs;
  for (const KernelInfo& kernel : list_kernels()) {
    if (kernel.design) {
      designs += fmt::format("  {:<26} {:<13} {}\n", kernel.name,
                             text(describe_design(kernel.design)["cipher"]), kernel.summary);
    } else {
      lines += fmt::format("  {:<20} {}{}\n", kernel.name, kernel.summary,
                           kernel.does(Mode::seal) ? "" : " (raw only)");
    }
  }
  return designs.empty() ? lines : lines + "designs, for --format raw and bench:\n" + designs;
}

}  // namespace

void info_command(const Invocation& call) {
  Communicator& communicator = call.team.communicator();
  GpuList survey;
  std::string own;
  call.team.together([&] {
    survey = list_gpus();
    Json place{{"host", host_name()}, {"cores", communicator.cores()}, {"gpu", nullptr}};
    if (!survey.gpus.empty()) {
      const std::size_t index = communicator.device_among(survey.gpus.size());
      place["gpu"] = fmt::format("{} ({})", index, survey.gpus[index].name);
    }
    own = json_text(place);
  });
  call.team.lead([&, places = communicator.gather(own)] {
    const Json info = describe(places, survey);
    call.arguments.has("json") ? print_json(info) : call.console.print(as_text(info, survey));
  });
}

}  // namespace aes_cluster
