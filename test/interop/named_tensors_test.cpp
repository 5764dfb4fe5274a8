#include <filesystem>
#include <fstream>
#include <weft/IO>

#include "test/support/devices.h"

namespace test {
namespace {

class NamedTensors : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string contents() const { return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str(); }
  void write(const std::string& bytes) const { std::ofstream(path, std::ios::binary) << bytes; }

  /// Format 0 is safetensors, 1 is .npz, and 2 is compressed .npz.
  void save(int format, const std::vector<weft::NamedTensor>& tensors) const {
    format == 0 ? weft::saveSafetensors(path, tensors) : weft::saveNpz(path, tensors, {.compress = format == 2});
  }
  weft::TensorFile load(int format) const { return format == 0 ? weft::loadSafetensors(path) : weft::loadNpz(path); }

  testing::AssertionResult refusesHeader(const std::string& cause, const std::string& header,
                                         std::size_t dataBytes) const {
    const std::uint64_t size = header.size();
    write(std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + header + std::string(dataBytes, '\0'));
    return fails<weft::Error>(cause, [&] { load(0); });
  }

  const std::filesystem::path folder = testing::TempDir() + "weft-named-" + std::to_string(::getpid());
  const std::string path = (folder / "x").string();
  const weft::Tensor<double, 2> matrix = weft::arange(6.0).reshape({2, 3}) * 100;
};

TEST_F(NamedTensors, ComeBackAsTheyWere) {
  for (const int format : {0, 1, 2}) {
    save(format, {{"a/é", matrix},
                  {"total", (matrix > 150).sum()},
                  {"none", weft::Tensor<bool, 1>(0)},
                  {"any", weft::DynamicTensor<double>(matrix)}});
    const weft::TensorFile file = load(format);
    ASSERT_EQ(file.entries().size(), 4U);
    EXPECT_EQ(file.entries()[0].type, "float64");
    EXPECT_EQ(file.entries()[0].extents, (Indices{2, 3}));
    EXPECT_TRUE((file.get<double, 2>("a/é") == matrix).all().item());
    EXPECT_TRUE((file.get<double, weft::Dynamic>("any").as<2>() == matrix).all().item());
    EXPECT_TRUE((file.get<short, 2, weft::RowMajor>("any", {.convert = true}) == matrix).all().item());
    EXPECT_EQ((file.get<std::int64_t, 0>("total")()), 4);
    EXPECT_EQ((file.get<bool, 1>("none").size()), 0);
    EXPECT_TRUE(
        fails<weft::Error>("tensor any: it holds float64 [2, 3], not float32", [&] { file.get<float, 2>("any"); }));
    EXPECT_TRUE(fails<weft::Error>("uint8 cannot hold its element 2",
                                   [&] { file.get<std::uint8_t, 2>("any", {.convert = true}); }));
    EXPECT_TRUE(fails<weft::Error>("x: it has no tensor called 'b'", [&] { file.get<float, 2>("b"); }));
    save(format, {});
    EXPECT_TRUE(load(format).entries().empty());
  }
}

TEST_F(NamedTensors, AFailedSaveLeavesTheOldFile) {
  for (const int format : {0, 1, 2}) {
    write("old");
    EXPECT_TRUE(fails<weft::IndexError>(
        "out of range", [&] { save(format, {{"a", matrix}, {"b", weft::gather(matrix, weft::arange(9))}}); }));
    EXPECT_TRUE(
        fails<weft::Error>("two tensors are called 'a'", [&] { save(format, {{"a", matrix}, {"a", matrix}}); }));
    EXPECT_EQ(contents(), "old");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
  }
}

TEST_F(NamedTensors, LyingHeadersAreRefused) {
  const auto entry = [](const std::string& name, const std::string& shape, const std::string& offsets) {
    return '"' + name + R"(":{"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
  };
  const std::string a = entry("a", "[2]", "[0,8]");
  EXPECT_TRUE(refusesHeader("no JSON object", "{" + a, 8));
  EXPECT_TRUE(refusesHeader("nested too deeply", "{\"a\":" + std::string(99, '[') + std::string(99, ']') + "}", 0));
  EXPECT_TRUE(refusesHeader("two tensors called 'a'", "{" + a + "," + a + "}", 8));
  EXPECT_TRUE(refusesHeader("overlap", "{" + a + "," + entry("b", "[2]", "[4,12]") + "}", 12));
  EXPECT_TRUE(refusesHeader("truncated", "{" + entry("a", "[1000000000000]", "[0,4000000000000]") + "}", 8));
  EXPECT_TRUE(refusesHeader("takes 12 bytes, but it has 8", "{" + entry("a", "[3]", "[0,8]") + "}", 8));
  EXPECT_TRUE(refusesHeader("overflows", "{" + entry("a", "[4611686018427387904,4]", "[0,0]") + "}", 0));
  EXPECT_TRUE(refusesHeader("no list of whole numbers", "{" + entry("a", "[-2]", "[0,8]") + "}", 8));
  EXPECT_TRUE(refusesHeader("after its last tensor", "{" + a + "}", 9));

  save(1, {{"a", matrix}});
  std::string bytes = contents();
  write(bytes.replace(bytes.find("(2, 3"), 5, "(9, 9"));
  EXPECT_TRUE(fails<weft::Error>("tensor a: it is float64 [9, 9], but has 48 bytes", [&] { load(1); }));
}

TEST_F(NamedTensors, NoDamageToAnArchiveChangesAValue) {
  for (const int format : {1, 2}) {
    save(format, {{"a", matrix}});
    const std::string whole = contents();
    int refused = 0;
    for (std::size_t place = 0; place < whole.size(); ++place) {
      std::string bytes = whole;
      bytes[place] ^= 0x41;
      write(bytes);
      try {
        EXPECT_TRUE((load(format).get<double, 2>("a") == matrix).all().item()) << place;
      } catch (const weft::Error&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, std::ssize(whole) / 2);
  }
}

}  // namespace
}  // namespace test
