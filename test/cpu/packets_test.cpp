// Vectorised functions against plain scalar ones, in rows of every length around a packet and a block.
#include "test/support/values.h"

namespace test {
namespace {

template <class T>
weft::Tensor<T, 1> rowOf(const std::vector<T>& values) {
  return ValueTest<weft::DefaultDevice>::vector(values);
}

/// Every value meets every other.
template <class T>
std::pair<weft::Tensor<T, 1>, weft::Tensor<T, 1>> allPairs(const std::vector<T>& values) {
  std::vector<T> first;
  std::vector<T> second;
  for (const T& value : values) {
    first.insert(first.end(), values.size(), value);
    second.insert(second.end(), values.begin(), values.end());
  }
  return {rowOf(first), rowOf(second)};
}

template <class T>
void checkWholePowers() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> bases{0, -T(0), 1, -1, Limits::infinity(), -Limits::infinity(), Limits::max(), Limits::denorm_min()};
  for (int i = 1; i < 200; ++i) bases.push_back(T(i % 2 != 0 ? 1 : -1) * (T(0.9) + T(i) / T(977)));
  const auto x = rowOf(bases);
  for (const int exponent : {-1000, -7, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 37, 1024, 1025}) {
    const weft::Tensor<T, 1> byInteger = x.pow(exponent);
    const weft::Tensor<T, 1> byFloat = x.pow(T(exponent));
    for (Index i = 0; i < x.size(); ++i) {
      const auto expected = static_cast<T>(std::pow(static_cast<long double>(x(i)), exponent));
      if (std::fpclassify(expected) == FP_SUBNORMAL) continue;
      for (const T power : {byInteger(i), byFloat(i)}) {
        ASSERT_TRUE(isNear(power, expected, (exponent == 6 || exponent == 7 ? 3 : 2) * Limits::epsilon()))
            << x(i) << " to the " << exponent;
        ASSERT_EQ(std::signbit(power), std::signbit(expected)) << x(i) << " to the " << exponent;
      }
    }
  }
}

TEST(Packets, WholePowersAreRoundedOnce) {
  checkWholePowers<float>();
  checkWholePowers<double>();
}

template <class T>
void checkDivision() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{
      Limits::lowest(), Limits::max(), T(Limits::max() - 1), T(Limits::max() / 3), T(-1), T(-7), 1, 3, 7, 49};
  std::erase(values, T(0));
  const auto [a, b] = allPairs(values);
  const weft::Tensor<T, 1> quotients = a / b;
  for (Index i = 0; i < a.size(); ++i) ASSERT_EQ(quotients(i), T(std::int64_t{a(i)} / b(i))) << +a(i) << " / " << +b(i);
  for (const T divisor : values) {
    const weft::Tensor<T, 1> byScalar = a / divisor;
    const weft::Tensor<T, 1> remainders = a % divisor;
    for (Index i = 0; i < a.size(); ++i) {
      ASSERT_EQ(byScalar(i), T(std::int64_t{a(i)} / divisor)) << +a(i) << " / " << +divisor;
      ASSERT_EQ(remainders(i), T(std::int64_t{a(i)} % divisor)) << +a(i) << " % " << +divisor;
    }
  }
}

TEST(Packets, IntegersDivideExactly) {
  checkDivision<int>();
  checkDivision<unsigned>();
  checkDivision<std::int8_t>();
}

template <class R>
void checkComplexFunctions() {
  using Z = std::complex<R>;
  using Wide = std::complex<long double>;
  using Limits = std::numeric_limits<R>;
  std::vector<Z> values;
  const std::vector<R> parts{0, R(0.3), -2, 41, Limits::min() * 8, -Limits::max() / 2};
  for (const R real : parts) {
    for (const R imag : parts) values.emplace_back(real, imag);
  }
  const auto [a, b] = allPairs(values);
  const weft::Tensor<Z, 1> quotients = a / b;
  const weft::Tensor<Z, 1> roots = b.sqrt();
  const weft::Tensor<Z, 1> powers = b.exp();
  const weft::Tensor<Z, 1> logarithms = b.log();
  const auto isClose = [](Z actual, Wide expected) {
    const long double size = std::abs(expected);
    return !(size < Limits::max() && size > Limits::min()) ||
           std::abs(Wide(actual) - expected) <= 8 * Limits::epsilon() * size;
  };
  for (Index i = 0; i < a.size(); ++i) {
    ASSERT_TRUE(isClose(quotients(i), Wide(a(i)) / Wide(b(i)))) << a(i) << " / " << b(i) << " = " << quotients(i);
    ASSERT_TRUE(isClose(roots(i), std::sqrt(Wide(b(i))))) << b(i) << roots(i);
    // MinGW's sine of a huge long double is wrong.
    const Wide direction(std::polar<double>(1, b(i).imag()));
    ASSERT_TRUE(isClose(powers(i), std::exp(Wide(b(i)).real()) * direction)) << b(i) << powers(i);
    ASSERT_TRUE(isClose(logarithms(i), std::log(Wide(b(i))))) << b(i) << logarithms(i);
  }
}

TEST(Packets, ComplexFunctionsKeepTheWholeRange) {
  checkComplexFunctions<float>();
  checkComplexFunctions<double>();
}

TEST(Packets, AnElementOfAMixedTreeHasTheSameBitsAtEveryPlace) {
  using Map = weft::TensorMap<weft::Tensor<float, 1>>;
  weft::Tensor<float, 1> x(200);
  x = x.random(weft::internal::NormalRandomGenerator<float>(5));
  const auto check = [&](const auto& statement) {
    const weft::Tensor<float, 1> all = statement(Map(x.data(), 200));
    for (Index count = 1; count < 140; ++count) {
      weft::Tensor<float, 1> copy = x;
      Map part(copy.data() + 3, count);
      part = statement(part);
      for (Index i = 0; i < 200; ++i) ASSERT_EQ(copy(i), i >= 3 && i < 3 + count ? all(i) : x(i)) << count << ", " << i;
    }
  };
  check([](const Map& v) { return v * v + v; });
  check([](const Map& v) { return v.exp() * v + 1; });
  check([](const Map& v) { return (v > 0 && v < 1).select(v.exp(), v * v + (v * 9).cast<int>().cast<float>()); });
  check([](const Map& v) { return v.tanh().unaryExpr([](float value) { return value * value; }) + v; });
  check([](const Map& v) { return (v.cast<weft::half>().cwiseMax(0) < weft::half(0.5F)).cast<float>() + v; });
}

TEST(Packets, ExtremesSeeNanAtEveryPlaceAndBothInfinities) {
  for (const Index count : {4, 17, 70, 133}) {
    for (Index place = 0; place < count; ++place) {
      weft::Tensor<float, 1> x = weft::arange(static_cast<float>(count));
      x(place) = -INFINITY;
      x((place + 2) % count) = INFINITY;
      ASSERT_EQ(x.minimum().item(), -INFINITY);
      x(place) = NAN;
      ASSERT_TRUE(std::isnan(x.maximum().item())) << place << " of " << count;
    }
  }
}

}  // namespace
}  // namespace test
