#include "test/support/devices.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Einsum);

using Listed = std::vector<double>;
using weft::einsum;

template <int Rank, class Test>
auto operand(Test& test, const Indices& extents) {
  Listed values(sizeOf(extents));
  for (int i = 0; double& value : values) value = i++ * 5 % 7 - 2;
  return test.template tensor < float, Rank, Rank % 2 == 0 ? weft::ColMajor : weft::RowMajor > (Naive(extents, values));
}

template <weft::detail::FixedText Text, class Test, class... Operands>
void check(Test& test, const Naive& expected, const Operands&... operands) {
  const auto fixed = einsum<Text>(operands...);
  EXPECT_TRUE(matches(test.valueOf(fixed), expected)) << Text.text;
  EXPECT_TRUE(matches(test.valueOf(einsum<fixed.NumDimensions>(Text.text, operands...)), expected)) << Text.text;
  if constexpr (!kOnGpu) {
    const weft::TensorRef<const weft::Tensor<float, fixed.NumDimensions>> byElements = fixed;
    for (Index i = 0; i < byElements.size(); ++i) EXPECT_EQ(Value(byElements(i)), expected.values[i]) << Text.text;
  }
}

TYPED_TEST(Einsum, AgreesWithNumPy) {
#include "einsum_cases.inc"
}

TYPED_TEST(Einsum, BatchesWithAnyStrides) {
  for (int trial = 0; trial < 40; ++trial) {
    const Indices extents = this->random.extents(4, trial % 8 == 0 && kOnGpu ? 12'000'000 : 60000);
    const Naive a = this->random.integers({extents[0], extents[1], extents[3]});
    const Naive b = this->random.integers({extents[1], extents[2], extents[3]});
    Naive expected;
    expected.extents = {extents[0], extents[2], extents[3]};
    for (Index i = 0; i < extents[3]; ++i) {
      const auto matrixOf = [i](const Naive& all) {
        return all.pick({0, 0, i}, {all.extents[0], all.extents[1], 1}, {1, 1, 1})
            .reshape({all.extents[0], all.extents[1]}, false);
      };
      const Row product = matrixOf(a).contract(matrixOf(b), 1).values;
      expected.values.insert(expected.values.end(), product.begin(), product.end());
    }
    const auto x = this->template scattered<float>(a);
    const auto y = this->template scattered<float>(b);
    ASSERT_TRUE(matches(
        this->scatteredValueOf(einsum<"ikb,kjb->ijb">(x.template strided<3>(), y.template strided<3>())), expected))
        << testing::PrintToString(extents);
  }
}

TYPED_TEST(Einsum, TakesTheCheapestOrderForTheExtents) {
  const auto flopsOf = [&](Index i, Index j, Index k, Index l) {
    const auto matrix = [&](Index rows, Index columns) { return this->template filled<float, 2>({rows, columns}, 1); };
    return weft::explain(this->device(), matrix(i, l), einsum<"ij,jk,kl->il">(matrix(i, j), matrix(j, k), matrix(k, l)))
        .flops;
  };
  EXPECT_EQ(flopsOf(20, 60, 60, 60), 2 * 2 * 20 * 60 * 60);
  EXPECT_EQ(flopsOf(60, 60, 60, 20), 2 * 2 * 20 * 60 * 60);
}

TYPED_TEST(Einsum, MoreFactorsThanAreSearched) {
  const auto m = this->template tensor<float, 2>(Naive({2, 2}, {1, 1, 1, 0}));
  const auto lucas = einsum<"ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,lm,mn,na">(m, m, m, m, m, m, m, m, m, m, m, m, m, m);
  EXPECT_EQ(this->valueOf(lucas).values[0], 843.0);
}

TYPED_TEST(Einsum, ErrorsNameTheirCause) {
  const auto x = this->template filled<float, 2>({2, 3}, 1);
  EXPECT_TRUE(fails("index 'j' has extent 2 on axis 0 of operand 1 [2, 3], but 3 before that",
                    [&] { einsum<"ij,jk">(x, x).size(); }));
  const auto refuses = [&](const char* text, const char* cause) {
    EXPECT_TRUE(fails(cause, [&] { einsum<2>(text, x, x).size(); })) << text;
  };
  refuses("i1,jk", "'1' is not a letter");
  refuses("i..,jk", "an ellipsis must be three dots");
  refuses("ij,kj->i->k", "'->' must appear once");
  refuses("ij", "the number of terms");
  refuses("ij,ij,ij", "the number of terms");
  refuses("ij,k", "the term of operand 1 does not fit its rank, 2");
  refuses("ij,kj->ii", "the result has index 'i' twice");
  refuses("ij,kj->iz", "the result's index 'z' is in no operand");
  refuses("...j,kj->kj", "the result needs an ellipsis");
  refuses("ij,kj->i", "the result has rank 1, not 2");
  refuses("ii,ij->ij", "index 'i' has extent 3");
}

}  // namespace
}  // namespace test
