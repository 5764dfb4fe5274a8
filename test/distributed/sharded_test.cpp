#include "support.h"

namespace {
using namespace test;
using weft::keepDims;

template <int Rank, class T = float>
using Shared = weft::Sharded<T, Rank, weft::ColMajor, RankDevice>;

class Sharding : public Distributed {
 protected:
  /// Along any axis or none, evenly or not.
  template <int Rank, class T = float>
  Shared<Rank, T> spread(const Naive& values) {
    const Index axis = random.oneIn(6) ? weft::replicated : random.between(0, Rank - 1);
    const bool isEven = axis == weft::replicated || random.oneIn(2);
    return weft::shard(world(), upload<T, Rank>(values), axis,
                       {isEven ? Indices() : randomCounts(values.extents[axis])});
  }

  template <class X>
  static Naive whole(const X& x) {
    return download(weft::reshard(x, weft::replicated).local());
  }

  static Naive squeezed(const Naive& values, const Indices& extents) { return values.reshape(extents, false); }

  /// The sharded einsum against one process's.
  template <int Rank, int... Ranks>
  void checkEinsum(const std::vector<std::string>& terms, const std::string& result) {
    std::string text;
    for (const std::string& term : terms) text += (text.empty() ? "" : ",") + term;
    text += "->" + result;
    for (int trial = 0; trial < 12; ++trial) {
      std::map<char, Index> extents;
      for (const char letter : text) extents[letter] = random.between(trial == 0 ? 0 : 1, 7);
      std::size_t made = 0;
      const auto next = [&] {
        Indices own;
        for (const char letter : terms[made++]) own.push_back(extents[letter]);
        return random.integers(own);
      };
      const std::tuple<Shared<Ranks>...> shards{spread<Ranks>(next())...};
      const auto both = [&](const auto&... operands) {
        const auto alone =
            weft::evaluate(weft::einsum<Rank>(text, weft::reshard(operands, weft::replicated).local()...));
        EXPECT_TRUE(matches(whole(weft::einsum<Rank>(text, operands...)), download(alone))) << text;
      };
      std::apply(both, shards);
    }
  }
};

TEST_F(Sharding, TotalsDoNotOverflow) {
  const auto allOf = [](double value) { return Naive({6}, [=](const Indices&) { return value; }); };
  EXPECT_EQ((spread<1, std::uint8_t>(allOf(200)).sum().item()), 1200);
  EXPECT_EQ((spread<1, std::int64_t>(allOf(-1.7e18)).mean().item()), -1'700'000'000'000'000'000);
  EXPECT_FLOAT_EQ(spread<1>(allOf(3e38)).mean().item(), 3e38F);
}

TEST_F(Sharding, ReshardingKeepsEveryElement) {
  for (int trial = 0; trial < 30; ++trial) {
    const Naive values = random.integers(random.extents(3, 400), -99, 99);
    const Index axis = random.between(0, 2);
    const Indices counts = randomCounts(values.extents[axis]);
    const auto x = weft::reshard(spread<3>(values), axis, {counts});
    Indices origin(3);
    Indices extents = values.extents;
    origin[axis] = std::accumulate(counts.begin(), counts.begin() + me(), Index{0});
    extents[axis] = counts[me()];
    EXPECT_EQ(x.origin(), arrayOf<3>(origin));
    EXPECT_TRUE(matches(download(x.local()), values.pick(origin, extents, {1, 1, 1})));
    EXPECT_TRUE(matches(whole(weft::fromShards(world(), x.local(), axis)), values));
  }
}

TEST_F(Sharding, ElementwiseWorkAlignsItsOperands) {
  for (int trial = 0; trial < 20; ++trial) {
    const Indices extents = random.extents(3, 300);
    const Naive a = random.integers(extents);
    const Naive b = random.integers(extents);
    const Naive c = random.integers(extents);
    auto x = spread<3>(a);
    const auto y = spread<3>(b);
    const auto lazy = (2 * x - y.abs()).cwiseMax(y) * upload<float, 3>(c);
    const Naive expected = a.zip(b, [](Value p, Value q) {
                              return std::max(2 * p.real() - std::abs(q), q.real());
                            }).zip(c, std::multiplies<>());
    const Shared<3> copy = x;
    x = lazy;
    x += y;
    EXPECT_TRUE(matches(whole(x), expected.zip(b, std::plus<>())));
    EXPECT_TRUE(matches(whole(copy), a));
    EXPECT_EQ(extentsOf(lazy), extents);
  }
}

TEST_F(Sharding, ReductionsMatchOneProcess) {
  const auto largest = [](const Row& row) {
    return *std::max_element(row.begin(), row.end(), [](Value a, Value b) { return a.real() < b.real(); });
  };
  for (int trial = 0; trial < 25; ++trial) {
    const Indices extents{random.between(1, 9), random.between(1, 9), random.between(1, 9)};
    const Naive values = random.integers(extents);
    const auto x = spread<3>(values);
    const Index axis = random.between(0, 2);
    Indices others = extents;
    others.erase(others.begin() + axis);
    EXPECT_TRUE(matches(whole(x.sum({axis})), squeezed(values.sum({axis}), others)));
    EXPECT_TRUE(matches(whole(spread<3>(values) - x.maximum({axis}, keepDims)),
                        values.zip(values.reduce({axis}, largest), std::minus<>())));
    EXPECT_NEAR(x.mean().item(), values.sum({0, 1, 2}).values[0].real() / static_cast<double>(sizeOf(extents)), 1e-6);
  }
}

TEST_F(Sharding, EinsumMatchesOneProcess) {
  checkEinsum<2, 2, 2>({"ij", "jk"}, "ik");
  checkEinsum<2, 2, 2>({"ij", "kl"}, "li");
  checkEinsum<2, 2, 2>({"ii", "jk"}, "ki");
  checkEinsum<0, 2, 2>({"ij", "ji"}, "");
  checkEinsum<3, 3, 3>({"bij", "bjk"}, "bik");
  checkEinsum<2, 2, 2, 2>({"ij", "jk", "kl"}, "il");
}

TEST_F(Sharding, EinsumStretchesAndTakesPlainOperands) {
  for (int trial = 0; trial < 12; ++trial) {
    const Naive a = random.integers({1, 4, 5});
    const Naive b = random.integers({6, 4, 5});
    const Naive expected = b.zip(a, std::multiplies<>());
    EXPECT_TRUE(matches(whole(weft::einsum<"...j,...j->...j">(spread<3>(a), spread<3>(b))), expected));
    EXPECT_TRUE(matches(whole(weft::einsum<"...j,...j->...j">(spread<3>(a), upload<float, 3>(b))), expected));
  }
}

#if !defined(__CUDACC__)
TEST_F(Sharding, OtherTypesAndLayoutsKeepTheirAccuracy) {
  const auto halves = spread<2, weft::half>(Naive({4100, 1}, [](const Indices&) { return 1; }));
  EXPECT_EQ(static_cast<float>(halves.sum().item()), 4100);
  EXPECT_EQ(static_cast<float>(weft::einsum<"ij,ij">(halves, halves).item()), 4100);
  const auto bytes = spread<2, std::int8_t>(Naive({3, 2}, {100, 100, 100, 100, 100, 106}));
  EXPECT_EQ(bytes.mean().item(), 101);
  EXPECT_EQ(bytes.minimum().item(), 100);
  const auto rows = weft::shard(world(), weft::arange(1.F, 7.F).reshape({2, 3}).swap_layout(), 1);
  EXPECT_EQ((weft::reshard(rows, 0) / rows.minimum() + rows).prod().item(), 64 * 720);
  EXPECT_TRUE(matches(whole((rows > 2).select(rows, 0).cast<double>()), Naive({3, 2}, {0, 0, 3, 4, 5, 6})));
}

TEST_F(Sharding, AFunctorsExceptionReachesEveryRank) {
  auto x = weft::shard(world(), weft::arange(8.F), 0);
  const auto picky = [](float value) { return value == 7 ? throw std::range_error("not 7") : value; };
  EXPECT_TRUE(fails<std::runtime_error>("not 7", [&] { x = x.unaryExpr(picky); }));
  EXPECT_EQ(x.sum().item(), 28);
}
#endif

TEST_F(Sharding, EveryRankLearnsOfAMistakeOnOne) {
  const bool isOdd = me() == ranks() - 1;
  auto x = weft::shard(world(), upload<float, 3>(random.integers({4, 3, 2})), 0);
  const auto y = spread<3>(random.integers({4, 5, 2}));
  EXPECT_TRUE(fails("[4, 3, 2] and [4, 5, 2] differ", [&] { x += isOdd ? y : x; }));
  EXPECT_TRUE(fails("index 'j' has extent 5", [&] { weft::einsum<3>("bij,bjk->bik", x, y); }));
  EXPECT_TRUE(fails("do not divide up axis 1", [&] { weft::reshard(x, 1, {Indices(ranks(), 4)}); }));
  EXPECT_TRUE(fails("axis 3 is out of range", [&] { x.sum({isOdd ? 3 : 0}); }));
  if (ranks() > 1) {
    EXPECT_TRUE(fails("disagree", [&] { Shared<3>(world(), {4, 3, isOdd ? 1 : 2}, 0); }));
    EXPECT_TRUE(fails("disagree", [&] { (isOdd ? y : x).sum({0}); }));
    EXPECT_TRUE(fails("disagree", [&] { weft::reshard(x, isOdd ? 1 : 2); }));
  }
  if (isOdd) x.local().resize(1, 1, 1);
  EXPECT_TRUE(fails("was resized to [1, 1, 1]", [&] { x.sum({0}); }));
}

}  // namespace
