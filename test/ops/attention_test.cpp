#include "support.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Attention);

using RealPart = Value::value_type;
using Scoring = std::function<double(double score, Index head, Index row, Index key)>;

/// Operands have the axes (head, position, feature). A row whose scores are all -inf gives `ofMaskedRow`.
Naive attended(const Naive& q, const Naive& k, const Naive& v, const Scoring& f, double ofMaskedRow = 0) {
  // Plain pointers keep an unoptimised build quick.
  const auto lineOf = [&](const Naive& x, Index head, Index position, Index feature) {
    const Index own = head / (q.extents[0] / x.extents[0]);
    return reinterpret_cast<const RealPart*>(&x.values[own + x.extents[0] * (position + x.extents[1] * feature)]);
  };
  const auto dot = [](Index count, const auto* a, Index aStep, const RealPart* b, Index bStep) {
    double sum = 0;
    for (Index i = 0; i < count; ++i) sum += a[i * aStep] * b[i * bStep];
    return sum;
  };
  Naive out({q.extents[0], q.extents[1], v.extents[2]}, [](const Indices&) { return Value(); });
  forEachElement({q.extents[0], q.extents[1]}, [&](const Indices& line) {
    std::vector<double> weights;
    for (Index key = 0; key < k.extents[1]; ++key) {
      const double sum = dot(k.extents[2], lineOf(q, line[0], line[1], 0), 2 * q.extents[0] * q.extents[1],
                             lineOf(k, line[0], key, 0), 2 * k.extents[0] * k.extents[1]);
      weights.push_back(f(sum, line[0], line[1], key));
    }
    const double largest = *std::ranges::max_element(weights);
    double total = 0;
    for (double& weight : weights) total += weight = std::exp(weight - largest);
    for (Index i = 0; i < v.extents[2]; ++i) {
      const double sum = dot(k.extents[1], weights.data(), 1, lineOf(v, line[0], 0, i), 2 * v.extents[0]);
      elementOf(out, {line[0], line[1], i}) = largest == -kInfinity ? ofMaskedRow : sum / total;
    }
  });
  return out;
}

Scoring scaledBy(double scale, std::optional<Index> causalShift = {}) {
  return [=](double score, Index, Index row, Index key) {
    return causalShift && key > row + *causalShift ? -kInfinity : score * scale;
  };
}

template <class T>
constexpr double kAttentionError = sizeof(T) == 8                  ? 1e-13
                                   : sizeof(T) == 4                ? 3e-6
                                   : std::is_same_v<T, weft::half> ? 1.5e-3
                                                                   : 1.2e-2;

struct AttentionSizes {
  Index heads, keyHeads, rows, keys, features, values;
};

template <class T, class Test>
void checkAttention(Test& test, std::initializer_list<AttentionSizes> all) {
  for (const auto& [heads, keyHeads, rows, keys, features, values] : all) {
    SCOPED_TRACE(testing::PrintToString(Indices{heads, keyHeads, rows, keys, features, values}));
    const Naive q = fractions(test.random, {heads, rows, features});
    const Naive k = fractions(test.random, {keyHeads, keys, features});
    const Naive v = fractions(test.random, {keyHeads, keys, values});
    const auto dense = [&](const Naive& x) { return test.template tensor<T, 3, weft::RowMajor>(x); };
    EXPECT_TRUE(matches(test.valueOf(weft::attention(dense(q), dense(k), dense(v))),
                        attended(q, k, v, scaledBy(1 / std::sqrt(features))), kAttentionError<T>));
    const Naive causal = attended(q, k, v, scaledBy(-0.125, keys - rows));
    EXPECT_TRUE(matches(test.valueOf(weft::attention(dense(q), dense(k), dense(v), {.causal = true, .scale = -0.125})),
                        causal, kAttentionError<T>));
    const auto [a, b, c] =
        std::array{test.template scattered<T>(q), test.template scattered<T>(k), test.template scattered<T>(v)};
    EXPECT_TRUE(
        matches(test.scatteredValueOf(weft::attention(a.template strided<3>(), b.template strided<3>(),
                                                      c.template strided<3>(), {.causal = true, .scale = -0.125})),
                causal, kAttentionError<T>));
  }
}

TYPED_TEST(Attention, AnyLengthsHeadsAndStrides) {
  const std::initializer_list<AttentionSizes> sizes{
      {1, 1, 1, 1, 1, 1}, {4, 2, 33, 70, 8, 5}, {2, 1, 70, 9, 3, 33}, {6, 2, 1, 1100, 32, 32}, {1, 1, 260, 1030, 2, 2}};
  checkAttention<float>(*this, sizes);
  checkAttention<weft::half>(*this, sizes);
  if constexpr (kOnGpu) checkAttention<double>(*this, sizes);
}

#if defined(__CUDACC__)
template <class T, class Test>
void checkEveryTile(Test& test) {
  checkAttention<T>(test, {{2, 2, 300, 300, 64, 64},
                           {2, 1, 130, 700, 128, 128},
                           {1, 1, 200, 330, 256, 256},
                           {3, 3, 129, 127, 80, 96},
                           {1, 1, 40, 200, 260, 8},
                           {140, 10, 130, 130, 8, 8}});
}

TYPED_TEST(Attention, EveryTileInFloat) { checkEveryTile<float>(*this); }
TYPED_TEST(Attention, EveryTileInHalf) { checkEveryTile<weft::half>(*this); }
TYPED_TEST(Attention, EveryTileInBfloat16) { checkEveryTile<weft::bfloat16>(*this); }
#endif

using AttentionType = std::conditional_t<kOnGpu, weft::half, float>;

TYPED_TEST(Attention, MasksAndBiasesAreExpressions) {
  using T = AttentionType;
  for (const Index keys : {37, 290}) {
    const Index rows = 70;
    const Naive q = fractions(this->random, {3, rows, 16});
    const Naive k = fractions(this->random, {3, keys, 16});
    const Naive mask =
        this->random.integers({rows, keys}, 0, 1)
            .zip(Naive({rows, 1}, [](const Indices& at) { return Value(at[0] != 5); }), std::multiplies{});
    const auto x = this->template tensor<T, 3, weft::RowMajor>(q);
    const auto y = this->template tensor<T, 3, weft::RowMajor>(k);
    const Naive masked = attended(q, k, k, [&](double score, Index, Index row, Index key) {
      return mask({row, key}) != 0.0 ? score / 4 : -kInfinity;
    });
    EXPECT_EQ(masked({0, 5, 0}), 0.0);
    EXPECT_TRUE(matches(this->valueOf(weft::attention(x, y, y, this->template tensor<bool, 2, weft::RowMajor>(mask))),
                        masked, kAttentionError<T>));

    const Naive padding = this->random.integers({1, keys}, 0, 1);
    EXPECT_TRUE(matches(
        this->valueOf(weft::attention(
            x, y, y, this->template tensor<bool, 2, weft::RowMajor>(padding).broadcastTo({rows, keys}))),
        attended(
            q, k, k,
            [&](double score, Index, Index, Index key) { return padding({0, key}) != 0.0 ? score / 4 : -kInfinity; }),
        kAttentionError<T>));

    const auto along = [&](Index axis, Index count) {
      return weft::arange<float>(count).reshape(arrayOf<3>(with({1, 1, 1}, axis, count))).broadcastTo({3, rows, keys});
    };
    EXPECT_TRUE(matches(
        this->valueOf(weft::attention(x, y, y, (along(2, keys) - along(1, rows)) * along(0, 3) / 16, {.causal = true})),
        attended(q, k, k,
                 [&](double score, Index head, Index row, Index key) {
                   return key > row + keys - rows ? -kInfinity
                                                  : score / 4 + static_cast<double>((key - row) * head) / 16;
                 }),
        kAttentionError<T>));
  }
}

struct SoftCap {
  EIGEN_DEVICE_FUNC float operator()(float score) const { return 3 * std::tanh(score / 3); }
};

TYPED_TEST(Attention, ThePlainSpellingStoresNoScores) {
  using T = AttentionType;
  const Index length = 200;
  const Naive q = fractions(this->random, {2, length, 8});
  const Naive k = fractions(this->random, {2, length, 8});
  const auto x = this->template tensor<T, 3, weft::RowMajor>(q);
  const auto y = this->template tensor<T, 3, weft::RowMajor>(k);
  const auto plain = [&](const auto& a, const auto& b) {
    const auto positions = weft::arange<int>(a.dimension(1));
    const auto isSeen = positions.reshape({1, a.dimension(1), 1}).broadcastTo({2, a.dimension(1), a.dimension(1)}) <
                        positions.reshape({1, 1, a.dimension(1)}).broadcastTo({2, a.dimension(1), a.dimension(1)});
    const auto scores = weft::einsum<"hkd,hqd->hkq">(b, a).template cast<float>().unaryExpr(SoftCap{});
    return weft::einsum<"hkv,hkq->hqv">(b, weft::softmax(isSeen.select(scores, -INFINITY), 1).template cast<T>());
  };
  const Naive expected = attended(
      q, k, k,
      [](double score, Index, Index row, Index key) { return key < row ? 3 * std::tanh(score / 3) : -kInfinity; },
      kNan);
  EXPECT_TRUE(matches(this->valueOf(plain(x, y)), expected, kAttentionError<T>));

  const Index large = 16384;
  const weft::TensorMap<weft::Tensor<T, 3, weft::RowMajor>> unread(x.data(), 2, large, 8);
  const weft::Plan plan = weft::explain(this->device(), unread, plain(unread, unread));
  EXPECT_LT(plan.workspaceBytes, large * large);
}

TYPED_TEST(Attention, HugeScoresAndAliasing) {
  using T = AttentionType;
  const Naive q = fractions(this->random, {1, 150, 8}).map([](Value x) { return x * 64.0; });
  auto x = this->template tensor<T, 3, weft::RowMajor>(q);
  x.device(this->device()) = weft::attention(x, x, x, {.scale = 0x1p20});
  EXPECT_TRUE(matches(this->valueOf(x), attended(q, q, q, scaledBy(0x1p20)), kAttentionError<T>));
}

TYPED_TEST(Attention, ManyEqualWeightsKeepTheirDigits) {
  using weft::half;
  const auto query = this->template filled<half, 3>({1, 2, 1}, 0);
  const auto keys = this->template filled<half, 3>({1, 300'000, 1}, 1000);
  EXPECT_TRUE(matches(this->valueOf(weft::attention(query, keys, keys)), Naive({1, 2, 1}, {1000, 1000}), 1e-3));
}

TYPED_TEST(Attention, EmptyAndMisfitOperands) {
  const auto of = [&](const Indices& extents) {
    return this->template tensor<float, 3, weft::RowMajor>(this->random.integers(extents));
  };
  EXPECT_TRUE(
      matches(this->valueOf(weft::attention(of({1, 2, 3}), of({1, 0, 3}), of({1, 0, 1}))), Naive({1, 2, 1}, {0, 0})));
  EXPECT_TRUE(fails("same number of features", [&] { weft::attention(of({1, 2, 3}), of({1, 2, 4}), of({1, 2, 4})); }));
  EXPECT_TRUE(fails("number of positions", [&] { weft::attention(of({1, 2, 3}), of({1, 2, 3}), of({1, 5, 3})); }));
  EXPECT_TRUE(fails("keys [2, 2, 3] do not fit the queries [3, 2, 3] along axis 0",
                    [&] { weft::attention(of({3, 2, 3}), of({2, 2, 3}), of({3, 2, 3})); }));
  EXPECT_TRUE(fails("mask [1, 2, 3] does not fit the scores [1, 2, 2]",
                    [&] { weft::attention(of({1, 2, 3}), of({1, 2, 3}), of({1, 2, 3}), of({1, 2, 3})); }));
}

}  // namespace
}  // namespace test
