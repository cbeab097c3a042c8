// Damage to a part costs only what that part held.

#include "format/part_layout.hpp"
#include "typed_jobs.hpp"

namespace aes_cluster {
namespace {

class PartDamage : public TypedJobs {
 protected:
  static constexpr std::uint64_t part_bytes = 3 * chunk_bytes;  // of plaintext

  // Replaces sealed.parts with sound ones.
  void make_parts(std::uint64_t count) {
    plain_ = make_file("data", count * part_bytes - 5000);
    for (const char* name : {"sealed.parts", "out", "out.salvaged"}) fs::remove_all(name);
    ok("--no-sync --input data --output sealed --split " + std::to_string(chunk_offset(3)));
  }

  static std::string part(std::uint64_t index) { return "sealed.parts/" + part_name(index); }
  static void shorten(const Path& path, std::uint64_t by) { fs::resize_file(path, fs::file_size(path) - by); }
  static void lengthen(const Path& path, std::uint64_t by) {
    fs::resize_file(path, fs::file_size(path) + by);
  }

  // Every part but those in `spoilt` comes back by --range and by --salvage, and verify blames none of them.
  void check_others_survive(const std::set<std::uint64_t>& spoilt) const {
    for (const std::string& line : ends(4, "verify --input sealed.parts").findings) {
      if (line.starts_with("damaged part: ")) {
        const std::uint64_t index = std::stoull(line.substr(line.rfind('/') + 1));
        EXPECT_TRUE(spoilt.contains(index)) << line;
        continue;
      }
      const std::uint64_t begin = std::stoull(line.substr(line.find(' ')));
      const std::uint64_t end = begin + std::stoull(line.substr(line.rfind(':') + 1));
      for (std::uint64_t at = begin; at < std::min(end, plain_.size()); at += chunk_bytes)
        EXPECT_TRUE(spoilt.contains(at / part_bytes)) << line;
    }
    const Ending salvage = run("decrypt --no-sync --input sealed.parts --output out --salvage");
    ASSERT_TRUE(salvage.code == 0 || salvage.code == 4) << salvage.text();
    const std::string salvaged = read(salvage.code == 0 ? "out" : "out.salvaged");
    EXPECT_TRUE(salvage.code != 0 || salvaged == plain_);
    for (std::uint64_t at = 0; at < plain_.size(); at += part_bytes) {
      if (spoilt.contains(at / part_bytes)) continue;
      const std::string bytes = plain_.substr(at, part_bytes);
      const std::string range = "--range " + std::to_string(at) + ":" + std::to_string(bytes.size());
      EXPECT_TRUE(salvaged.substr(at, part_bytes) == bytes) << "salvaged from " << at;
      EXPECT_TRUE(decrypted("sealed.parts", range) == bytes) << range;
    }
  }

  // Spoils each part in turn. A folder of two or three parts shows least of how it was cut.
  void sweep(void (*spoil)(const Path&)) {
    for (const std::uint64_t count : {2U, 3U, 4U}) {
      for (std::uint64_t index = 0; index < count; ++index) {
        SCOPED_TRACE(part(index) + " of " + std::to_string(count));
        make_parts(count);
        spoil(part(index));
        check_others_survive({index});
      }
    }
  }

  const std::string header_copy_ = "sealed.parts/.aes_cluster.header";
  std::string plain_;
};

TEST_F(PartDamage, AMissingOneSpoilsNoOther) {
  sweep([](const Path& path) { fs::remove(path); });
}
TEST_F(PartDamage, AnEmptyOneSpoilsNoOther) {
  sweep([](const Path& path) { fs::resize_file(path, 0); });
}

TEST_F(PartDamage, AShortOneSpoilsNoOther) {
  sweep([](const Path& path) { fs::resize_file(path, 20000); });
  sweep([](const Path& path) { shorten(path, sealed_chunk_bytes); });
}

TEST_F(PartDamage, ALongOneSpoilsNoOther) {
  sweep([](const Path& path) { lengthen(path, 7); });
  sweep([](const Path& path) { lengthen(path, sealed_chunk_bytes); });
}

TEST_F(PartDamage, SeveralOfDifferentKindsSpoilNoOther) {
  make_parts(5);
  fs::resize_file(part(0), 100);
  fs::remove(part(1));
  append(part(3), "\n");
  check_others_survive({0, 1, 3});

  // The longest part is the one that holds no data.
  make_parts(5);
  fs::resize_file(part(0), 100);
  write(part(1), std::string(99999, '\0'));
  fs::remove(part(2));
  check_others_survive({0, 1, 2});
}

// In the second case they outnumber those that are whole.
TEST_F(PartDamage, SeveralThatWereCutAlikeSpoilNoOther) {
  for (const std::set<std::uint64_t>& cut : {std::set<std::uint64_t>{1, 2}, {0, 1, 2}}) {
    make_parts(5);
    for (const std::uint64_t index : cut) shorten(part(index), sealed_chunk_bytes);
    check_others_survive(cut);
  }
}

TEST_F(PartDamage, IsNamedAndNeverPassesForData) {
  make_parts(5);
  fs::remove(part(1));
  fs::resize_file(part(2), 100);
  append(part(3), "\n");
  const Ending verified = ends(4, "verify --input sealed.parts", {part(1), part(2), part(3)});
  for (const std::string& message : verified.messages)
    EXPECT_TRUE(message.starts_with("warning: ")) << message;
  const std::string decrypt = "decrypt --input sealed.parts --output out";
  refused(4, decrypt, {part(1), "missing"});
  refused(4, decrypt + " --range 0:" + std::to_string(part_bytes + 1), {part(1)});
  fs::remove(part(0));
  fs::remove(header_copy_);
  refused(4, decrypt + " --salvage", {part(0), "header"});
}

TEST_F(PartDamage, ToTheHeaderCostsNothingAndIsReported) {
  make_parts(3);
  flip_bit(part(0), 30);
  ok("decrypt --input sealed.parts --output out", {part(0), header_copy_});
  EXPECT_TRUE(read("out") == plain_);
  EXPECT_EQ(ends(4, "verify --input sealed.parts", {"its header is damaged"}).findings,
            Words{"damaged part: " + part(0)});
  refused(3, "verify --input sealed.parts --context other");
  fs::remove(header_copy_);
  refused(3, "verify --input sealed.parts");
}

TEST_F(PartDamage, ToTheCopyOfTheHeaderConcernsOnlyVerify) {
  make_parts(3);
  flip_bit(header_copy_, 30);
  EXPECT_EQ(ok("decrypt --input sealed.parts --output out").messages, Words{});
  ends(4, "verify --input sealed.parts", {header_copy_, "or remove it"});
  fs::remove(header_copy_);
  EXPECT_EQ(ok("verify --input sealed.parts").messages, Words{});
}

TEST_F(PartDamage, ASalvageSaysThatItLacksTheEnd) {
  make_parts(3);
  fs::remove(part(2));
  const Ending ending = ends(4, "decrypt --input sealed.parts --output out --salvage", {"it lacks the end"});
  EXPECT_EQ(ending.findings, Words{"damaged part: " + part(2)});
  EXPECT_TRUE(read("out.salvaged") == plain_.substr(0, 2 * part_bytes));
}

TEST_F(PartDamage, AStrayOneIsNamedAndCostsNothing) {
  for (const std::uint64_t count : {1U, 2U, 4U}) {
    for (const std::string& stray : {part(count), part(999999)}) {
      make_parts(count);
      fs::copy(part(0), stray);
      EXPECT_EQ(ends(4, "verify --input sealed.parts", {stray}).findings, Words{});
      ok("decrypt --input sealed.parts --output out", {stray});
      EXPECT_TRUE(read("out") == plain_);
    }
  }
}

}  // namespace
}  // namespace aes_cluster
