// Batches of matrices as Naive tensors of extents {batch, rows, columns}.
#pragma once

#include <weft/Linalg>

#include "../ops/support.h"

namespace test {

inline Naive times(const Naive& a, const Naive& b) {
  Naive out({a.extents[0], a.extents[1], b.extents[2]}, [](const Indices&) { return Value(); });
  const auto [count, rows, terms] = arrayOf<3>(a.extents);
  for (Index place = 0; place < std::ssize(out.values); ++place) {
    const Index row = place % (count * rows);
    const Index column = place % count + place / (count * rows) * count * terms;
    for (Index k = 0; k < terms; ++k)
      out.values[place] += a.values[row + k * count * rows] * b.values[column + k * count];
  }
  return out;
}

inline Naive adjoint(const Naive& a) {
  return a.shuffle({0, 2, 1}).map([](Value x) { return std::conj(x); });
}

inline Naive identities(Index count, Index size) {
  return {{count, size, size}, [](const Indices& at) { return Value(at[1] == at[2] ? 1 : 0); }};
}

inline Naive diagonalsOf(const Naive& values) {
  return {{values.extents[0], values.extents[1], values.extents[1]},
          [&](const Indices& at) { return at[1] == at[2] ? values({at[0], at[1]}) : 0; }};
}

inline Naive scaled(const Naive& a, double factor) {
  return a.map([factor](Value x) { return x * factor; });
}

inline Naive plus(const Naive& a, const Naive& b) { return a.zip(b, std::plus<>()); }

/// Whether the largest difference is within a share of the largest expected magnitude.
inline testing::AssertionResult isClose(const Naive& actual, const Naive& expected, double share) {
  double largest = 0;
  for (const Value value : expected.values) largest = std::max(largest, std::abs(value));
  const double factor = largest == 0 ? 1 : 1 / largest;
  return matches(scaled(actual, factor), scaled(expected, factor), share);
}

template <class T>
constexpr double kTolerance = 400 * std::numeric_limits<weft::detail::RealOf<T>>::epsilon();

/// The CPU's two devices share the four types between them.
template <class Device, class Test>
void forEachDecomposable(const Test& test) {
  if constexpr (!std::is_same_v<Device, weft::ThreadPoolDevice>) {
    test.template operator()<float>();
    test.template operator()<std::complex<double>>();
  }
  if constexpr (!std::is_same_v<Device, weft::DefaultDevice>) {
    test.template operator()<double>();
    test.template operator()<std::complex<float>>();
  }
}

template <class Device>
class LinalgTest : public DeviceTest<Device> {
 public:
  template <class T>
  Naive dense(const Indices& extents) {
    return scaled(this->random.integers(extents, -1000, 1000, weft::detail::Complex<T>), 1.0 / 1024);
  }

  /// Its condition number is small.
  template <class T>
  Naive regular(Index count, Index size) {
    const Naive spread =
        plus(dense<T>({count, size, size}), scaled(identities(count, size), 3 * std::sqrt(static_cast<double>(size))));
    return spread.wrap(spread.extents, {0, size / 2, 0});
  }

  /// Matrices of full rank, of half that, with columns over many magnitudes, of equal elements, and of zeros.
  template <class T>
  std::vector<Naive> kinds(const Indices& extents) {
    const auto [count, rows, columns] = arrayOf<3>(extents);
    const Index rank = std::min(rows, columns) / 2;
    const Naive full = dense<T>(extents);
    const auto integers = [&](const Indices& shape) {
      return this->random.integers(shape, -3, 3, weft::detail::Complex<T>);
    };
    const Naive graded(extents, [&, last = std::max<Index>(columns - 1, 1)](const Indices& at) {
      return full(at) * std::ldexp(1.0, static_cast<int>(-60 * at[2] / last));
    });
    return {full, times(integers({count, rows, rank}), integers({count, rank, columns})), graded,
            full.map([](Value) { return 1; }), scaled(full, 0)};
  }

  template <class T>
  auto matrices(const Naive& values) {
    return this->template tensor<T, 3, weft::RowMajor>(values);
  }

  /// Errors from a GPU arrive when it is waited for.
  testing::AssertionResult refuses(const std::string& text, const std::function<void()>& work) {
    return fails<weft::LinalgError>(text, [&] {
      work();
      this->device().synchronize();
    });
  }
};

/// Single matrices and batches on either side of the sizes at which a GPU changes its routine, and empty ones.
inline const std::vector<Indices> kRectangles{
    {1, 1, 1},   {1, 5, 5},   {3, 7, 4}, {3, 4, 7}, {2, 32, 32}, {1, 41, 35}, {kOnGpu ? 2 : 0, 90, 75},
    {2, 18, 70}, {4, 34, 34}, {0, 3, 3}, {2, 0, 3}, {2, 3, 0}};
inline const std::vector<std::pair<Index, Index>> kSquares{{1, 1},  {1, 6},  {5, 4}, {11, 3}, {2, 17},
                                                           {3, 32}, {2, 37}, {0, 3}, {2, 0}};

}  // namespace test

#define WEFT_LINALG_SUITE(Name)                    \
  template <class Device>                          \
  class Name : public test::LinalgTest<Device> {}; \
  TYPED_TEST_SUITE(Name, test::Devices, )
