// What NumPy would never write, and saves that fail. against_numpy.py has the files that it does write.
#if !defined(_WIN32)
#include <sys/resource.h>
#endif

#include <csignal>
#include <filesystem>
#include <fstream>

#include "test/support/devices.h"

namespace {
using namespace test;

class Npy : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  void write(const std::string& bytes) const { std::ofstream(path, std::ios::binary) << bytes; }

  static std::string fileWith(const std::string& dict, std::size_t dataBytes = 24) {
    return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(dict.size()) + '\0' + dict +
           std::string(dataBytes, '\0');
  }
  static std::string dictWith(const std::string& type, const std::string& shape) {
    return "{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + ", }\n";
  }

  testing::AssertionResult refuses(const std::string& cause, const std::string& bytes) const {
    write(bytes);
    return fails<weft::Error>(cause, [&] { weft::loadNpy<float, 2>(path); });
  }

  const std::filesystem::path folder = testing::TempDir() + "weft-npy-" + std::to_string(::getpid());
  const std::string path = (folder / "x.npy").string();
};

TEST_F(Npy, MessagesNameTheCause) {
  EXPECT_TRUE(fails<weft::Error>("x.npy: No such file", [&] { weft::loadNpy<float, 2>(path); }));
  EXPECT_TRUE(fails<weft::Error>("not a regular file", [&] { weft::loadNpy<float, 2>(folder.string()); }));
  EXPECT_TRUE(refuses("truncated", ""));
  EXPECT_TRUE(refuses("not an .npy file", "a line of text"));
  EXPECT_TRUE(refuses(".npz", "PK\3\4 and more"));
  EXPECT_TRUE(refuses("version 4.0", std::string("\x93NUMPY\4\0", 8)));
  EXPECT_TRUE(refuses("holds float64 [2, 3], not float32", fileWith(dictWith("'<f8'", "(2, 3)"))));
  EXPECT_TRUE(refuses("holds [6], which is not of rank 2", fileWith(dictWith("'<f4'", "(6,)"))));
  EXPECT_TRUE(refuses("Python objects", fileWith(dictWith("'|O'", "(2, 3)"))));
  EXPECT_TRUE(refuses("records", fileWith(dictWith("[('x', '<f4')]", "(2, 3)"))));
  EXPECT_TRUE(refuses("'<U1', not numbers", fileWith(dictWith("'<U1'", "(2, 3)"))));
  EXPECT_TRUE(refuses("expected an extent", fileWith(dictWith("'<f4'", "(-2, 3)"))));
  EXPECT_TRUE(refuses("has no 'shape'", fileWith("{'descr': '<f4', 'fortran_order': True}")));
  EXPECT_TRUE(refuses("needs 24 bytes, but 23 are left", fileWith(dictWith("'<f4'", "(2, 3)"), 23)));
}

TEST_F(Npy, ClaimsBeyondTheFileAreRefusedBeforeAllocating) {
  EXPECT_TRUE(refuses("needs 4000000000000000000 bytes", fileWith(dictWith("'<f4'", "(1000000000, 1000000000)"))));
  EXPECT_TRUE(refuses("overflows", fileWith(dictWith("'<f4'", "(4294967296, 4294967296)"))));
  EXPECT_TRUE(refuses("too large", fileWith(dictWith("'<f4'", "(0, 99999999999999999999)"))));
  EXPECT_TRUE(refuses("header needs 4294967295 bytes", std::string("\x93NUMPY\2\0\xFF\xFF\xFF\xFF", 12)));
}

TEST_F(Npy, HeadersMayBeSpelledInOtherWays) {
  write(fileWith(R"( { "shape" : (2L,3L), "fortran_order":True, "descr":"f4" } )"));
  EXPECT_EQ(extentsOf(weft::loadNpy<float, 2>(path)), (Indices{2, 3}));
}

TEST_F(Npy, AMutatedHeaderLoadsWithinTheFileOrIsRefused) {
  const std::string original = fileWith(dictWith("'<f4'", "(2, 3)"));
  const std::string letters = "0123456789(){}[],:'\" -<>|fTL\n";
  Random random(8);
  int loaded = 0;
  constexpr int kTrials = 3000;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string bytes = original;
    for (Index edits = random.between(1, 3); edits > 0; --edits) {
      const auto letter = random.oneIn(4) ? static_cast<char>(random.between(0, 255))
                                          : letters[random.between(0, std::ssize(letters) - 1)];
      bytes.replace(random.between(0, std::ssize(bytes) - 24), random.between(0, 1), random.between(0, 2), letter);
    }
    if (random.oneIn(10)) bytes.resize(random.between(0, std::ssize(bytes)));
    write(bytes);
    try {
      EXPECT_LT((weft::loadNpy<float, 2>(path).size()) * Index{sizeof(float)}, std::ssize(bytes));
      ++loaded;
    } catch (const weft::Error& error) {
      EXPECT_TRUE(std::string(error.what()).starts_with("loadNpy: " + path)) << error.what();
    }
  }
  EXPECT_GT(loaded, 0);
  EXPECT_LT(loaded, kTrials / 2);
}

TEST_F(Npy, SavingReplacesAnOldFile) {
  write("old");
  weft::saveNpy(path, weft::arange(9.F, 14.F));
  EXPECT_EQ((weft::loadNpy<float, 1>(path)(4)), 13);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
}

// Windows has no limits on a file's size, and other rules for links and owners.
#if !defined(_WIN32)
TEST_F(Npy, AFailedSaveLeavesTheOldFile) {
  weft::Tensor<float, 2> old(2, 3);
  weft::saveNpy(path, old.constant(5));
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit tight{1000, limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto hasFailed =
      fails<weft::Error>("File too large", [&] { weft::saveNpy(path, weft::Tensor<float, 2>(100, 100).setZero()); });
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(hasFailed);
  EXPECT_EQ((weft::loadNpy<float, 2>(path)(1, 2)), 5);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
  EXPECT_TRUE(fails<weft::Error>("No such file", [&] { weft::saveNpy(folder / "no" / "x.npy", old.setZero()); }));
}

TEST_F(Npy, SavingReachesThroughDanglingAndHardLinks) {
  std::filesystem::create_symlink(std::filesystem::path(path).filename(), folder / "soft");
  weft::saveNpy(folder / "soft", weft::arange(3.F));
  EXPECT_TRUE(std::filesystem::is_symlink(folder / "soft"));
  std::filesystem::create_hard_link(path, folder / "hard");
  weft::saveNpy(folder / "hard", weft::arange(2.F));
  EXPECT_EQ((weft::loadNpy<float, 1>(path).size()), 2);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 3);
}

TEST_F(Npy, SavingKeepsTheOwner) {
  write("old");
  if (chown(path.c_str(), 12345, 54321) != 0) GTEST_SKIP() << "this user cannot give a file away";
  weft::saveNpy(path, weft::arange(3.F));
  struct stat status{};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_EQ(std::pair(status.st_uid, status.st_gid), std::pair(12345U, 54321U));
}

TEST_F(Npy, SavingKeepsLinksAndPermissions) {
  write("old");
  const auto permissions = std::filesystem::perms::owner_all;
  std::filesystem::permissions(path, permissions);
  std::filesystem::create_symlink(path, folder / "link");
  weft::saveNpy(folder / "link", weft::Tensor<float, 2>(2, 3).setZero());
  EXPECT_EQ((weft::loadNpy<float, 2>(path).size()), 6);
  EXPECT_EQ(std::filesystem::status(path).permissions(), permissions);
}
#endif

}  // namespace
