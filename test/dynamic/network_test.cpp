#include <map>

#include "support.h"

namespace {
using namespace test;
using Labels = weft::EinsumLabels;

WEFT_DYNAMIC_SUITE(Networks);

/// A sum over all values of all labels, which are numbered from 0.
Naive sumOfProducts(const std::vector<Naive>& operands, const std::vector<Labels>& labels, const Labels& output,
                    const Indices& extents) {
  const auto along = [](const Labels& own, const Indices& all) {
    Indices some;
    for (const int label : own) some.push_back(all[label]);
    return some;
  };
  Naive result(along(output, extents), [](const Indices&) { return Value(); });
  forEachElement(extents, [&](const Indices& at) {
    Value term = 1;
    for (std::size_t i = 0; i < operands.size(); ++i) term *= operands[i](along(labels[i], at));
    elementOf(result, along(output, at)) += term;
  });
  return result;
}

TYPED_TEST(Networks, AnyLabelsGiveTheSumOfProductsWithinAnyMemory) {
  Random& random = this->random;
  int sliced = 0;
  for (int trial = 0; trial < 48; ++trial) {
    const Index count = 1 + trial % 16;
    Indices extents;
    std::map<Index, int> numbers;
    std::vector<Labels> labels(count);
    std::vector<Naive> values;
    std::vector<weft::DynamicTensorOn<TypeParam, double>> operands;
    for (Labels& own : labels) {
      Indices shape;
      for (Index axes = random.between(0, 4); axes > 0; --axes) {
        const auto [entry, isNew] = numbers.try_emplace(random.between(0, 6), std::ssize(extents));
        if (isNew) extents.push_back(random.oneIn(60) ? 0 : random.between(1, 4));
        own.push_back(entry->second);
        shape.push_back(extents[entry->second]);
      }
      values.push_back(random.integers(shape, 1, 3));
      operands.push_back(this->template dynamic<double>(values.back()));
    }
    const Indices order = random.permutation(std::ssize(extents));
    const Labels output(order.begin(), order.begin() + random.between(0, std::min<Index>(std::ssize(order), 3)));
    SCOPED_TRACE(testing::PrintToString(std::tuple(labels, output, extents)));
    const Naive expected = sumOfProducts(values, labels, output, extents);
    EXPECT_TRUE(matches(this->valuesIn(weft::einsum(this->device(), operands, labels, output)), expected));

    const auto limit =
        static_cast<std::size_t>(std::max(weft::einsumOrder(operands, labels, output).peakBytes() / 3, 80.0));
    const weft::EinsumOrder frugal = weft::einsumOrder(operands, labels, output, {.memoryLimit = limit});
    EXPECT_LE(frugal.peakBytes(), limit);
    sliced += frugal.slices().empty() ? 0 : 1;
    EXPECT_TRUE(matches(this->valuesIn(weft::einsum(this->device(), operands, frugal)), expected));
  }
  EXPECT_GT(sliced, 10);
}

TYPED_TEST(Networks, HundredsOfTensorsCountTheColouringsOfALadder) {
  constexpr int kRungs = 100;
  // Each edge allows different colours, of three, at its ends.
  const auto edge = this->template dynamic<double>({{3, 3}, [](const Indices& at) { return at[0] != at[1] ? 1 : 0; }});
  std::vector<Labels> labels;
  for (int rung = 1; rung <= kRungs; ++rung) {
    labels.push_back({rung, -rung});
    if (rung > 1) labels.insert(labels.end(), {{rung - 1, rung}, {1 - rung, -rung}});
  }
  const std::vector operands(labels.size(), edge);
  const weft::EinsumOrder order = weft::einsumOrder(operands, labels, {});
  EXPECT_LT(order.flops(), 200.0 * kRungs * 3);
  EXPECT_TRUE(matches(this->valuesIn(weft::einsum(this->device(), operands, order)),
                      {{}, std::vector{6 * std::pow(3.0, kRungs - 1)}}, 1e-12));

  const auto stepsFor = [&](std::uint64_t seed) {
    std::vector<std::pair<int, int>> pairs;
    const weft::EinsumOrder seeded = weft::einsumOrder(operands, labels, {}, {.seed = seed, .trials = 4});
    for (const auto& step : seeded.steps()) pairs.emplace_back(step.first, step.second);
    return pairs;
  };
  EXPECT_EQ(stepsFor(5), stepsFor(5));
}

TYPED_TEST(Networks, PartialResultsOfHalvesStayWide) {
  const auto filledWith = [this](double value) {
    return this->template dynamic<weft::half>({{4}, std::vector(4, value)});
  };
  const std::vector operands{filledWith(1024), filledWith(1024), filledWith(0x1p-14), filledWith(0x1p-14)};
  EXPECT_TRUE(matches(this->valuesIn(weft::einsum(this->device(), operands, {{0}, {0}, {1}, {1}}, {})),
                      {{}, std::vector{0x1p-4}}));
}

TYPED_TEST(Networks, BadLabelsAndOrdersAreNamed) {
  const std::vector operands{this->template dynamic<double>(this->random.integers({2, 3})),
                             this->template dynamic<double>(this->random.integers({3, 4}))};
  const auto refuses = [&](const std::string& text, const std::vector<Labels>& labels, const Labels& output) {
    return fails(text, [&] { weft::einsum(this->device(), operands, labels, output); });
  };
  EXPECT_TRUE(refuses("there are 2 operands, but 1 lists of labels", {{0, 1}}, {}));
  EXPECT_TRUE(refuses("the labels [1] do not fit the rank of [3, 4]", {{0, 1}, {1}}, {}));
  EXPECT_TRUE(refuses("label 0 has extent 2, but 3 in [3, 4]", {{0, 1}, {0, 2}}, {}));
  EXPECT_TRUE(refuses("the result's label 7 is in no operand", {{0, 1}, {1, 2}}, {7}));
  EXPECT_TRUE(refuses("the result has label 0 twice", {{0, 1}, {1, 2}}, {0, 0}));
  const weft::EinsumOrder order = weft::einsumOrder(operands, {{0, 1}, {1, 2}}, {0, 2});
  EXPECT_EQ(order.flops(), 48);
  EXPECT_TRUE(fails("operand 1 is [2, 3], but the order was found for [3, 4]",
                    [&] { weft::einsum(this->device(), std::vector(2, operands[0]), order); }));
  const std::vector three(3, operands[0]);
  EXPECT_TRUE(fails<weft::Error>("no slices of it fit in 4 bytes",
                                 [&] { weft::einsumOrder(three, {{0, 1}, {0, 1}, {0, 1}}, {}, {.memoryLimit = 4}); }));
}

}  // namespace
