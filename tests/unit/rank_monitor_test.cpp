#include "mpi/rank_monitor.hpp"

#include <gtest/gtest.h>

#include <future>
#include <optional>
#include <thread>

namespace aes_cluster {
namespace {

using Departure = RankMonitor::Departure;

// Three ranks in a row. The second takes a death upon itself, as Communicator does.
class RankMonitors : public testing::Test {
 protected:
  RankMonitors() {
    third.watch(second.address(), [this](Departure departure) {
      third_heard.set_value(departure);
      return departure;
    });
  }

  void tie(const RankMonitor::Address& address) {
    second.watch(address, [this](Departure departure) {
      second_heard.set_value(departure);
      return departure == Departure::died ? Departure::failed : departure;
    });
    // Nothing shows when a line has been tied, since a job never waits for that.
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }

  static std::optional<Departure> within(int seconds, std::promise<Departure>& heard) {
    auto future = heard.get_future();
    if (future.wait_for(std::chrono::seconds(seconds)) != std::future_status::ready) return std::nullopt;
    return future.get();
  }

  std::promise<Departure> second_heard;
  std::promise<Departure> third_heard;
  std::optional<RankMonitor> first{std::in_place};
  RankMonitor second;
  RankMonitor third;
};

TEST_F(RankMonitors, ShowADeathToOneRankAndAFailureToTheRest) {
  tie(first->address());
  first.reset();
  EXPECT_EQ(within(30, second_heard), Departure::died);
  EXPECT_EQ(within(30, third_heard), Departure::failed);
}

TEST_F(RankMonitors, PassOnThatARankGaveUp) {
  tie(first->address());
  first->depart(Departure::gave_up);
  first.reset();
  EXPECT_EQ(within(30, third_heard), Departure::gave_up);
}

TEST_F(RankMonitors, SayNothingOfARankThatFinished) {
  tie(first->address());
  first->depart(Departure::finished);
  first.reset();
  EXPECT_EQ(within(1, second_heard), std::nullopt);
}

TEST_F(RankMonitors, IgnoreAStrangerAtTheAddress) {
  RankMonitor::Address other = first->address();
  ++other.stamp;
  tie(other);
  first.reset();
  EXPECT_EQ(within(1, second_heard), std::nullopt);
}

}  // namespace
}  // namespace aes_cluster
