// Plain references for the records. All are of real numbers, so that an infinity meets no imaginary zero.
#pragma once

#include <numeric>

#include "../ops/support.h"

namespace test::plain {

using Line = std::vector<double>;

inline double at(const Naive& x, Index i, Index j) { return x({i, j}).real(); }
inline Index idOf(Index row) { return (3 * row + 1) % 4; }

inline Naive matrix(Index rows, Index columns, const std::function<double(Index, Index)>& element) {
  return {{rows, columns}, [&](const Indices& place) { return element(place[0], place[1]); }};
}
inline Naive like(const Naive& x, const std::function<double(Index, Index)>& element) {
  return matrix(x.extents[0], x.extents[1], element);
}
inline Naive list(Index length, const std::function<double(Index)>& element) {
  return {{length}, [&](const Indices& place) { return element(place[0]); }};
}
inline Naive scalar(double value) {
  return {{}, [=](const Indices&) { return value; }};
}
inline Naive each(const Naive& x, const Naive& y, const std::function<double(double, double)>& f) {
  return x.zip(y, [&](Value a, Value b) { return f(a.real(), b.real()); });
}

inline Line rowOf(const Naive& x, Index i) {
  Line row(x.extents[1]);
  for (Index j = 0; j < x.extents[1]; ++j) row[j] = at(x, i, j);
  return row;
}
/// One value for each row.
inline Naive folded(const Naive& x, const std::function<double(Line)>& f) {
  return list(x.extents[0], [&](Index i) { return f(rowOf(x, i)); });
}
/// Element j of each row, from that whole row.
inline Naive inRows(const Naive& x, const std::function<double(Line, Index)>& f) {
  return like(x, [&](Index i, Index j) { return f(rowOf(x, i), j); });
}

inline double total(Index count, const std::function<double(Index)>& term) {
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += term(i);
  return sum;
}
inline double sum(const Line& line) { return std::accumulate(line.begin(), line.end(), 0.0); }
inline double product(const Line& line) { return std::accumulate(line.begin(), line.end(), 1.0, std::multiplies()); }
inline double mean(const Line& line) { return sum(line) / static_cast<double>(line.size()); }
inline double variance(const Line& line) {
  return total(std::ssize(line), [&](Index j) { return std::pow(line[j] - mean(line), 2); }) /
         static_cast<double>(line.size());
}
inline double largest(const Line& line) { return *std::max_element(line.begin(), line.end()); }
inline double sumOfPowers(const Line& line, double order) {
  return total(std::ssize(line), [&](Index j) { return std::pow(std::abs(line[j]), order); });
}
inline double sumOfExps(const Line& line) {
  return total(std::ssize(line), [&](Index j) { return std::exp(line[j] - largest(line)); });
}
inline double standardised(const Line& line, Index j) {
  return (line[j] - mean(line)) / std::sqrt(variance(line) + 1e-5);
}
inline Line first(Line line, Index count) { return line.resize(count), line; }
inline Line sorted(Line line) { return std::stable_sort(line.begin(), line.end()), line; }
inline double orderOf(const Line& line, Index j) {
  Indices order(line.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return line[a] < line[b]; });
  return static_cast<double>(order[j]);
}
inline Line flat(const Naive& x) { return rowOf(x.reshape({1, sizeOf(x.extents)}, false), 0); }

/// The rows for which a test holds.
inline Indices rowsWhere(const Naive& x, const std::function<bool(Index)>& test) {
  Indices rows;
  for (Index i = 0; i < x.extents[0]; ++i) {
    if (test(i)) rows.push_back(i);
  }
  return rows;
}

inline double orNan(double a, double b, double chosen) { return std::isnan(a) || std::isnan(b) ? kNan : chosen; }
inline std::int64_t whole(double value) { return static_cast<std::int64_t>(value); }

/// A derivative by central differences.
inline double slope(double x, const std::function<double(double)>& f) { return (f(x + 1e-6) - f(x - 1e-6)) / 2e-6; }

}  // namespace test::plain

namespace test {

inline Naive idsFor(const Naive& x) {
  return plain::list(x.extents[0], [](Index row) { return static_cast<double>(plain::idOf(row)); });
}

}  // namespace test
