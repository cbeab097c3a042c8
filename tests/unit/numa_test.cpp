#include <fstream>

#include "core/host.hpp"
#include "engine/cpu_engine.hpp"
#include "io/publish.hpp"
#include "mpi/team.hpp"
#include "pipeline/pipeline.hpp"
#include "support.hpp"

namespace aes_cluster {
namespace {

Affinity cores_of(std::initializer_list<std::size_t> cpus) {
  Affinity set{};
  for (const std::size_t cpu : cpus) CPU_SET_S(cpu, sizeof set, set.data());
  return set;
}

bool same(const std::optional<Affinity>& a, const Affinity& b) {
  return a && CPU_EQUAL_S(sizeof b, a->data(), b.data());
}

// A stand-in for /sys, with two domains of four cores.
class Numa : public testing::Test {
 protected:
  Numa() {
    for (int cpu = 0; cpu < 8; ++cpu) {
      std::filesystem::create_directories(sysfs_ / "devices/system/node" /
                                          ("node" + std::to_string(cpu / 4)) / ("cpu" + std::to_string(cpu)));
    }
    for (const auto& [address, domain] : {std::pair{"0000:3b:00.0", 1}, {"0000:5e:00.0", -1}}) {
      std::filesystem::create_directories(sysfs_ / "bus/pci/devices" / address);
      std::ofstream(sysfs_ / "bus/pci/devices" / address / "numa_node") << domain << '\n';
    }
  }
  ~Numa() override { std::filesystem::remove_all(sysfs_); }

  const Path sysfs_ = std::filesystem::temp_directory_path() / ("aes_cluster-test-" + new_id());
};

TEST_F(Numa, LanesKeepToTheAllowedCoresNearTheirGpu) {
  EXPECT_TRUE(same(cores_near("0000:3b:00.0", cores_of({2, 3, 4, 6}), 2, sysfs_), cores_of({4, 6})));
}

TEST_F(Numa, LanesAreLeftFreeWhereBindingCannotHelp) {
  EXPECT_FALSE(cores_near("0000:3b:00.0", cores_of({2, 3, 4, 6}), 3, sysfs_));
  EXPECT_FALSE(cores_near("0000:3b:00.0", cores_of({0, 1}), 1, sysfs_));
  EXPECT_FALSE(cores_near("0000:3b:00.0", cores_of({4, 5}), 1, sysfs_));
  for (const char* address : {"0000:5e:00.0", "0000:00:00.0", ""})
    EXPECT_FALSE(cores_near(address, cores_of({2, 3, 4, 6}), 1, sysfs_)) << address;
}

TEST_F(Numa, OnlyTheBoundCrewIsBoundAndOnlyWhileItWorks) {
  const Affinity all = own_affinity();
  const Affinity one = cores_of({static_cast<std::size_t>(sched_getcpu())});
  Communicator communicator({});
  Team team(communicator);
  const std::unique_ptr<Engine> engine = make_cpu_engine();
  Pipeline pipeline(team, Mode::seal,
                    {{.engine = engine.get(), .lanes = 2, .cores = one}, {.engine = engine.get()}});
  std::array<Affinity, 3> seen{};
  pipeline.on_every_lane(
      [&](unsigned lane, Bytes /*input*/, Bytes /*output*/) { seen.at(lane) = own_affinity(); });
  EXPECT_TRUE(same(seen[0], one) && same(seen[1], one));
  EXPECT_TRUE(same(seen[2], all));
  EXPECT_TRUE(same(own_affinity(), all));
}

}  // namespace
}  // namespace aes_cluster
