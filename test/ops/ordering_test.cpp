#include "support.h"

namespace {

using namespace test;
using weft::RowMajor;

WEFT_DEVICE_SUITE(Ordering);

bool isBefore(double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; }

Naive orderOf(const Naive& x, Index axis, bool isDescending) {
  return mapLines(x, axis, x.extents[axis], [=](const std::vector<double>& line) {
    Indices order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
      return isBefore(line[isDescending ? b : a], line[isDescending ? a : b]);
    });
    return std::vector<double>(order.begin(), order.end());
  });
}

Naive inOrder(const Naive& x, const Naive& order, Index axis) {
  return {order.extents, [&](const Indices& at) { return x(with(at, axis, indexOf(order(at)))); }};
}

/// With many ties, and for floating types the special values.
template <class T>
Naive keys(Random& random, const Indices& extents) {
  return random.integers(extents, -120, 120).map([&](Value x) {
    if (!weft::detail::RealFloat<T> || !random.oneIn(40)) return x.real();
    return std::array{kNan, -kNan, kInfinity, -kInfinity, -0.0, 0.0}[random.between(0, 5)];
  });
}

template <class T, class Test>
void checkSorts(Test& test) {
  int trial = 0;
  for (const Index length : {0, 1, 5, 64, 65, 256, 257, 1025, 2049, 4096, 4097, 9001, 9002, 20000}) {
    const Index axis = test.random.between(0, 1);
    const bool isDescending = ++trial % 2 == 0;
    const Naive x = keys<T>(test.random, with(Indices(2, length > 9000 && length < 9003 ? 1 : 2), axis, length));
    const auto data = test.template tensor<T, 2>(x);
    const Naive order = orderOf(x, axis, isDescending);
    EXPECT_TRUE(matches(test.valueOf(weft::argsort(data, axis, {.descending = isDescending})), order)) << length;
    EXPECT_TRUE(matches(test.valueOf(weft::sort(data, axis, {.descending = isDescending})), inOrder(x, order, axis)))
        << length;
    for (const Index k : {std::min<Index>(length, 3), length / 9, length / 2, length}) {
      const auto top = weft::topK(test.device(), data, k, axis, {.largest = isDescending});
      const Naive first = order.pick({0, 0}, with(x.extents, axis, k), {1, 1});
      EXPECT_TRUE(matches(test.valueOf(top.indices), first)) << k << " of " << length;
      EXPECT_TRUE(matches(test.valueOf(top.values), inOrder(x, first, axis))) << k << " of " << length;
    }
  }
}

TYPED_TEST(Ordering, FloatsSortStablyWithNanLast) { checkSorts<float>(*this); }
TYPED_TEST(Ordering, WideIntegers) { checkSorts<Index>(*this); }
TYPED_TEST(Ordering, Halves) { checkSorts<weft::half>(*this); }

template <class T>
void checkKeysRise(const std::vector<T>& values) {
  for (std::size_t i = 1; i < values.size(); ++i) {
    EXPECT_LT(weft::detail::orderKey(values[i - 1]), weft::detail::orderKey(values[i]));
    EXPECT_GT(weft::detail::orderKey(values[i - 1], true), weft::detail::orderKey(values[i], true));
  }
}

TYPED_TEST(Ordering, KeysFollowTheOrderOfEveryType) {
  checkKeysRise<bool>({false, true});
  checkKeysRise<std::int8_t>({-128, -1, 0, 127});
  checkKeysRise<int>({INT32_MIN, -1, 0, INT32_MAX});
  checkKeysRise<std::uint64_t>({0, INT64_MAX, UINT64_MAX});
  checkKeysRise<double>({-kInfinity, -1, -5e-324, 0, 5e-324, kInfinity, -kNan});
  checkKeysRise<weft::bfloat16>({weft::bfloat16(-2), weft::bfloat16(-1), weft::bfloat16(0), weft::bfloat16(kNan)});
}

TYPED_TEST(Ordering, ZerosKeepTheirOrderAndSignsAndSortingMayBeInPlace) {
  for (const Index length : {9, 500, 5000}) {
    const Naive x = this->random.integers({length}, 0, 1).map([](Value v) { return v.real() == 0 ? 0.0 : -0.0; });
    auto data = this->template tensor<float, 1>(x);
    data.device(this->device()) = weft::sort(data, 0, {.descending = true});
    const auto signs = [](Value v) { return std::signbit(v.real()) ? 1.0 : 0.0; };
    EXPECT_TRUE(matches(this->valueOf(data).map(signs), x.map(signs)));
  }
}

TYPED_TEST(Ordering, NthElementAndPercentile) {
  for (int trial = 0; trial < 15; ++trial) {
    const Index axis = trial % 2;
    const Index length = this->random.between(1, 300);
    const Naive x = this->random.integers(with({3, 3}, axis, length), -500, 500);
    const auto data = this->template tensor<float, 2, RowMajor>(x);
    const Naive sorted = inOrder(x, orderOf(x, axis, false), axis);
    const auto nth = [&](Index n) {
      return Naive({3}, [&](const Indices& at) { return sorted(with({at[0], at[0]}, axis, n)); });
    };
    const Index n = this->random.between(0, length - 1);
    EXPECT_TRUE(matches(this->valueOf(weft::nthElement(data, n, axis)), nth(n)));
    EXPECT_TRUE(matches(this->valueOf(weft::nthElement(data, n, axis, {.descending = true})), nth(length - 1 - n)));

    const double percent = trial * 100.0 / 14;
    const double place = percent / 100 * static_cast<double>(length - 1);
    const double share =
        std::array{place - std::floor(place), 0.0, 1.0, std::nearbyint(place) - std::floor(place), 0.5}[trial % 5];
    EXPECT_TRUE(matches(
        this->valueOf(weft::percentile(data, percent, axis, {.method = static_cast<weft::Interpolation>(trial % 5)})),
        nth(indexOf(place)).zip(nth(indexOf(std::ceil(place))), [=](Value a, Value b) { return a + (b - a) * share; }),
        1e-6));
  }
  const auto special = this->template tensor<float, 2, RowMajor>({{2, 3}, {1, kNan, 2, 1, kInfinity, kInfinity}});
  EXPECT_TRUE(matches(this->valueOf(weft::percentile(special, 25)), vectorOf({kNan, kInfinity})));
  EXPECT_TRUE(
      fails<weft::Error>("percentile: 101 is not from 0 to 100", [&] { weft::percentile(special, 101).size(); }));
  EXPECT_TRUE(fails("element 3 is out of range for axis 1 of [2, 3]", [&] { weft::nthElement(special, 3).size(); }));
  EXPECT_TRUE(
      fails("topK: axis 1 of [2, 3] does not have 4 elements", [&] { weft::topK(this->device(), special, 4); }));
}

Naive sortedKeys(Random& random, const Indices& extents) {
  const Naive x = keys<float>(random, extents);
  const Index axis = std::ssize(extents) - 1;
  return inOrder(x, orderOf(x, axis, false), axis);
}

TYPED_TEST(Ordering, SearchSorted) {
  for (const Index length : {0, 1, 300}) {
    const Naive sorted = sortedKeys(this->random, {3, length});
    const Naive values = keys<float>(this->random, {3, 50});
    const auto lines = this->template tensor<float, 2>(sorted);
    const auto sought = this->template tensor<float, 2, RowMajor>(values);
    for (const bool right : {false, true}) {
      const auto placeIn = [&](Index line, const Indices& at) {
        double place = 0;
        for (Index j = 0; j < length; ++j)
          place += right ? !isBefore(values(at).real(), sorted({line, j}).real())
                         : isBefore(sorted({line, j}).real(), values(at).real());
        return place;
      };
      EXPECT_TRUE(matches(this->valueOf(weft::searchSorted(lines, sought, {.right = right})),
                          {values.extents, [&](const Indices& at) { return placeIn(at[0], at); }}));
      EXPECT_TRUE(matches(this->valueOf(weft::searchSorted(lines.chip(1, 0), sought, {.right = right})),
                          {values.extents, [&](const Indices& at) { return placeIn(1, at); }}));
    }
  }
}

TYPED_TEST(Ordering, MergeTakesEqualKeysFromTheFirstTensorFirst) {
  for (const auto& [m, n] : {std::pair<Index, Index>{0, 0}, {0, 9}, {9, 0}, {1, 700}, {7000, 5001}}) {
    const Naive a = sortedKeys(this->random, {m});
    const Naive b = sortedKeys(this->random, {n});
    const Naive both = a.concatenate(b, 0);
    const Naive order = orderOf(both, 0, false);
    const auto first = this->template tensor<float, 1>(a);
    const auto second = this->template tensor<float, 1>(b);
    EXPECT_TRUE(matches(this->valueOf(weft::merge(first, second)), inOrder(both, order, 0)));
    const auto merged = weft::mergeByKey(this->device(), first, weft::arange(m), second, weft::arange(m, m + n));
    EXPECT_TRUE(matches(this->valueOf(merged.keys), inOrder(both, order, 0)));
    EXPECT_TRUE(matches(this->valueOf(merged.values), order));
  }
  const auto unsorted = this->template tensor<float, 1>(vectorOf({1, 3, 2}));
  EXPECT_TRUE(
      fails<weft::IndexError>("merge: the first tensor's element at position [2] is less than the one before it",
                              [&] { this->valueOf(weft::merge(unsorted, unsorted)); }));
}

}  // namespace
