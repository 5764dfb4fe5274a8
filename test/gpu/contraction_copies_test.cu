// Contractions that copy an operand into another order first. Only operands too large for the cache are worth that.
#include <map>

#include "test/support/devices.h"

namespace test {
namespace {

class ContractionCopies : public DeviceTest<weft::GpuDevice> {
 protected:
  using Extents = std::map<char, Index>;

  /// Each text has a letter for each axis of a column-major tensor.
  template <std::size_t LhsBytes, std::size_t RhsBytes, std::size_t OutBytes>
  void check(const char (&lhs)[LhsBytes], const char (&rhs)[RhsBytes], const char (&out)[OutBytes],
             const Extents& extents, int copies = 1) {
    const Naive a = random.integers(valuesOf(lhs, extents));
    const Naive b = random.integers(valuesOf(rhs, extents));
    const auto product = weft::einsum<OutBytes - 1>(std::string(lhs) + ',' + rhs + "->" + out,
                                                    tensor<float, LhsBytes - 1>(a), tensor<float, RhsBytes - 1>(b));
    const weft::Plan plan = weft::explain(device(), filled<float, OutBytes - 1>(valuesOf(out, extents), 0), product);
    const auto packs = std::ranges::count(plan.kernels, "pack", &weft::Plan::Kernel::name);
    EXPECT_EQ(std::ssize(plan.kernels) - packs, 1 + copies) << plan;

    const Naive actual = valueOf(product);
    std::string summed = lhs;
    std::erase_if(summed, [&](char letter) { return std::string_view(out).find(letter) != std::string_view::npos; });
    for (int sample = 0; sample < 2000; ++sample) {
      Extents at;
      for (const auto& [letter, extent] : extents)
        at[letter] = random.oneIn(8) ? extent - 1 : random.between(0, extent - 1);
      Value sum = 0;
      forEachElement(valuesOf(summed, extents), [&](const Indices& terms) {
        for (std::size_t i = 0; i < terms.size(); ++i) at[summed[i]] = terms[i];
        sum += a(valuesOf(lhs, at)) * b(valuesOf(rhs, at));
      });
      ASSERT_EQ(actual(valuesOf(out, at)), sum) << testing::PrintToString(at);
    }
  }

 private:
  static Indices valuesOf(std::string_view letters, const Extents& values) {
    Indices picked;
    for (const char letter : letters) picked.push_back(values.at(letter));
    return picked;
  }
};

TEST_F(ContractionCopies, AnOutputWhoseBatchesShareSectors) {
  check("amkb", "knb", "abmn", {{'a', 2}, {'b', 5}, {'m', 700}, {'n', 610}, {'k', 12}});
}

TEST_F(ContractionCopies, AFactorWhoseBatchesShareSectors) {
  check("kbml", "klnb", "mnb", {{'b', 7}, {'m', 20000}, {'n', 20}, {'k', 3}, {'l', 11}});
}

TEST_F(ContractionCopies, AFactorOfTilesInAnotherOrderThanTheOutput) {
  check("bak", "kn", "abn", {{'a', 149}, {'b', 141}, {'n', 210}, {'k', 12}});
}

TEST_F(ContractionCopies, AFactorOfAReductionInAnotherOrderThanTheOutput) {
  check("bak", "kn", "abn", {{'a', 1301}, {'b', 1201}, {'n', 3}, {'k', 4}});
}

TEST_F(ContractionCopies, BothFactorsOfAReductionInBatches) {
  check("mkb", "knb", "bmn", {{'b', 1201}, {'m', 1301}, {'n', 3}, {'k', 4}}, 2);
}

}  // namespace
}  // namespace test
