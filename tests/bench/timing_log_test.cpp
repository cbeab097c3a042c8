#include "timing/timing_log.hpp"

#include <gtest/gtest.h>

#include "core/error.hpp"
#include "image_reader.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t second_ns = 1'000'000'000;

JobReport two_ranks() {
  JobReport report{.bytes = 5 * gib,
                   .wall_seconds = 2.5,
                   .settings = {{"backend", "gpu"}, {"streams", std::int64_t{4}}, {"skew", 0.125}},
                   .ranks = std::vector<RankReport>(2)};
  report.ranks[0] = {
      .host = "a",
      .device = "cpu",
      .bytes = gib,
      .cpu_seconds = 1.5,
      .events = {{Phase::setup, {0, second_ns}}, {Phase::read, {second_ns, 2 * second_ns}, 0, 9}},
      .dropped_events = 3};
  report.ranks[1] = {.host = "node-0017",
                     .device = "a GPU",
                     .bytes = 4 * gib,
                     .cpu_seconds = 0.25,
                     .events = {{Phase::scatter, {second_ns / 2, second_ns}, 8 * gib, 4 * gib}},
                     .dropped_events = 4};
  return report;
}

TEST(TimingLog, RootHoldsTotalsAndSettings) {
  const ImageReader log(timing_log_image(two_ranks()));
  EXPECT_EQ(log.attribute<std::int64_t>("schema_version"), 2);
  EXPECT_EQ(log.attribute<std::int64_t>("ranks"), 2);
  EXPECT_EQ(log.attribute<std::int64_t>("bytes"), 5 * gib);
  EXPECT_EQ(log.attribute<double>("wall_seconds"), 2.5);
  EXPECT_EQ(log.attribute<std::int64_t>("dropped_events"), 7);
  EXPECT_EQ(log.attribute<std::string>("hdf5_version"), hdf5_version());
  EXPECT_EQ(log.attribute<std::string>("backend"), "gpu");
  EXPECT_EQ(log.attribute<std::int64_t>("streams"), 4);
  EXPECT_EQ(log.attribute<double>("skew"), 0.125);
}

TEST(TimingLog, SettingCannotReplaceATotal) {
  JobReport report = two_ranks();
  report.settings["ranks"] = "many";
  EXPECT_EQ(ImageReader(timing_log_image(report)).attribute<std::int64_t>("ranks"), 2);
}

TEST(TimingLog, EveryPhaseHasOneValueForEachRank) {
  JobReport report = two_ranks();
  report.ranks[1].phases = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  const ImageReader log(timing_log_image(report));
  double seconds = 0;
  for (const char* name : {"setup", "read", "scatter", "h2d", "cipher", "d2h", "gather", "write", "sync",
                           "wait", "compress", "expand"}) {
    EXPECT_EQ(log.array(std::string("/phases/") + name), (Reals{0, ++seconds})) << name;
  }
}

TEST(TimingLog, EventsOfAllRanksShareOneTable) {
  const ImageReader log(timing_log_image(two_ranks()));
  EXPECT_EQ(log.numbers<std::int64_t>("/events", "rank"), (Integers{0, 0, 1}));
  EXPECT_EQ(log.numbers<std::int64_t>("/events", "fragment"), (Integers{-1, 0, 8 * gib}));
  EXPECT_EQ(log.texts("/events", "phase"), (Texts{"setup", "read", "scatter"}));
  EXPECT_EQ(log.numbers<double>("/events", "start"), (Reals{0, 1, 0.5}));
  EXPECT_EQ(log.numbers<double>("/events", "end"), (Reals{1, 2, 1}));
  EXPECT_EQ(log.numbers<std::int64_t>("/events", "bytes"), (Integers{0, 9, 4 * gib}));
}

TEST(TimingLog, RanksAreListedInOrder) {
  const ImageReader log(timing_log_image(two_ranks()));
  EXPECT_EQ(log.texts("/ranks", "host"), (Texts{"a", "node-0017"}));
  EXPECT_EQ(log.texts("/ranks", "device"), (Texts{"cpu", "a GPU"}));
  EXPECT_EQ(log.numbers<std::int64_t>("/ranks", "bytes"), (Integers{gib, 4 * gib}));
  EXPECT_EQ(log.numbers<double>("/ranks", "cpu_seconds"), (Reals{1.5, 0.25}));
}

TEST(TimingLog, IdleRankLeavesEmptyTablesAndText) {
  JobReport report;
  report.ranks.resize(1);
  report.settings["context"] = "";
  const ImageReader log(timing_log_image(report));
  EXPECT_EQ(log.texts("/events", "phase"), Texts{});
  EXPECT_EQ(log.texts("/ranks", "host"), Texts{""});
  EXPECT_EQ(log.attribute<std::string>("context"), "");
}

TEST(TimingLog, AnyBytesBecomeValidText) {
  JobReport report = two_ranks();
  report.settings["input"] = std::string("caf\xc3\xa9 \xff \"\\\n") + '\0' + "end\xe2\x82";
  report.settings["long"] = std::string(100'000, 'x');
  report.ranks[0].host = "\xed\xa0\x80!";  // a surrogate, which UTF-8 forbids
  const ImageReader log(timing_log_image(report));
  EXPECT_EQ(log.attribute<std::string>("input"), "caf\u00e9 \ufffd \"\\\\x0a\\x00end\ufffd");
  EXPECT_EQ(log.attribute<std::string>("long").size(), 100'000);
  EXPECT_EQ(log.texts("/ranks", "host").at(0), "\ufffd\ufffd\ufffd!");
}

TEST(TimingLog, FullTraceTakesAboutSixtyFourBytesAnEvent) {
  constexpr std::size_t events = 200'000;
  JobReport report = two_ranks();
  report.ranks[0].events.assign(events, {Phase::cipher, {1, 2}, 3, 4});
  const std::vector<std::uint8_t> image = timing_log_image(report);
  EXPECT_LT(image.size(), 66 * events);
  EXPECT_EQ(ImageReader(image).numbers<std::int64_t>("/events", "rank").size(), events + 1);
}

TEST(Hdf5Image, FailureIsAnErrorThatPrintsNothingAndLeavesNothingOpen) {
  Hdf5Content content;
  content.tables["/twice"] = Table{{"same", Reals{1}}, {"same", Reals{2}}};
  testing::internal::CaptureStderr();
  try {
    hdf5_image(content);
    ADD_FAILURE() << "two columns of one name were accepted";
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "HDF5: H5Tinsert failed: member name is not unique");
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET | H5F_OBJ_ATTR), 0);
}

TEST(Hdf5Image, RefusesColumnsOfDifferentLengths) {
  Hdf5Content content;
  content.tables["/ragged"] = Table{{"long", Reals{1, 2}}, {"short", Integers{1}}};
  EXPECT_THROW(hdf5_image(content), Error);
}

}  // namespace
}  // namespace aes_cluster
