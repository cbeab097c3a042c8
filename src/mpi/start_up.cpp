#include "mpi/start_up.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

#include "mpi/check.hpp"
#include "mpi/communicator.hpp"

namespace aes_cluster {
namespace {

using Launcher = Launch::Launcher;

#ifdef OPEN_MPI
constexpr bool is_open_mpi = true;
#else
constexpr bool is_open_mpi = false;
#endif

void set_variable(const char* name, const char* value, bool replace = false) {
  if (setenv(name, value, replace ? 1 : 0) != 0) throw std::bad_alloc();
}

void remove_variable(const char* name) {
  if (unsetenv(name) != 0) throw file_error(name, "remove it from the environment");
}

// The library's name and version, and for some libraries more lines about how they were built.
std::string library_description() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  check_mpi(MPI_Get_library_version(text.data(), &length), "MPI_Get_library_version");
  return text.data();
}

// MPICH speaks PMIx only if an option of its `configure` asked for that, and its description lists those
// options. The MPIs that derive from it describe themselves in other words.
bool is_mpich_without_pmix() {
  const std::string description = library_description();
  return description.find("\nMPICH configure:") != std::string::npos &&
         description.find("pmix") == std::string::npos;
}

// Up to version 4, Open MPI can be built with a component for Slurm's PMI-2, which is named s2. MPI's tool
// interface lists the components before MPI_Init. It is left open: closing it would unload them again.
bool open_mpi_has_pmi2() {
  int support = 0;
  int index = 0;
  return MPI_T_init_thread(MPI_THREAD_MULTIPLE, &support) == MPI_SUCCESS &&
         MPI_T_cvar_get_index("pmix_s2_major_version", &index) == MPI_SUCCESS;
}

}  // namespace

void configure_mpi(const Launch& launch) {
  if (!is_open_mpi) {
    // Cray's MPICH may grant MPI_THREAD_MULTIPLE only with this.
    set_variable("MPICH_MAX_THREAD_SAFETY", "multiple");
    // Hydra speaks PMI. Where srun started its daemons with PMIx, MPICH 5 would find both and give up.
    if (launch.launcher == Launcher::hydra && launch.offers_pmi) {
      remove_variable("PMIX_NAMESPACE");
      remove_variable("PMIX_RANK");
    }
    // Tasks that inherited these from `mpirun -n 1` lack its socket, and MPICH would abort on that.
    const char* const pmi_size = std::getenv("PMI_SIZE");
    if (launch.launcher == Launcher::slurm && pmi_size != nullptr && std::string_view(pmi_size) == "1") {
      for (const char* name : {"PMI_FD", "PMI_RANK", "PMI_SIZE"}) remove_variable(name);
    }
    return;
  }
  // Open MPI sets up a shared file pointer for every file. Its other ways put files of their own beside the
  // data.
  set_variable("OMPI_MCA_sharedfp", "sm", true);
  // Ranks on one node talk through shared memory. Looking for a fabric would take them up to 0.2 s.
  if (launch.on_one_node) set_variable("OMPI_MCA_pml", "ob1");
  // Under srun, Open MPI 4.1 can crash in MPI_Init when a faster rank's first message arrives during its
  // exchange of addresses. Fetching addresses on demand avoids that.
  if (launch.launcher != Launcher::open_mpi && launch.offers_pmix) {
    set_variable("OMPI_MCA_pmix_base_async_modex", "1");
    set_variable("OMPI_MCA_pmix_base_collect_data", "0");
  }
}

bool may_start_mpi(const Launch& launch) {
  // The other MPIs have ways to start that leave no sign in the environment, so they are nearly always tried.
  if (!is_open_mpi) {
    const bool only_pmix = launch.launcher == Launcher::slurm && launch.offers_pmix && !launch.offers_pmi;
    return !(only_pmix && is_mpich_without_pmix());
  }
  // Under Hydra, any PMIx is that of the Slurm step which started Hydra's daemons.
  if (launch.launcher == Launcher::hydra) return false;
  return launch.launcher != Launcher::slurm || launch.offers_pmix ||
         (launch.offers_pmi && open_mpi_has_pmi2());
}

Error launch_error(const Launch& launch) {
  const std::string tasks = launch.size == Launch::unknown_size ? "several" : std::to_string(launch.size);
  const char* const type = is_open_mpi ? "pmix" : "pmi2";
  std::string hint = fmt::format("this program was built with {}: use that MPI's own mpirun", mpi_version());
  if (launch.launcher == Launcher::slurm)
    hint += fmt::format(", or run srun --mpi={0}, or set SLURM_MPI_TYPE={0}", type);
  return {ExitCode::usage, fmt::format("{} tasks were started, but not as one MPI job", tasks), hint};
}

std::string mpi_version() {
  const std::string description = library_description();
  // MPICH's begins like a table: "MPICH Version:", then tabs or spaces, then the number.
  std::istringstream words(description.substr(0, description.find_first_of(",\n")));
  std::string version;
  for (std::string word; words >> word;) {
    if (word != "Version:") version += (version.empty() ? "" : " ") + word;
  }
  return version;
}

}  // namespace aes_cluster
