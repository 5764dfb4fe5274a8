#include "naive.h"

#include <algorithm>
#include <numeric>

namespace test {
namespace {

Index flatten(const Indices& coords, const Indices& extents, bool isRowMajor) {
  Index flat = 0;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const std::size_t axis = isRowMajor ? i : extents.size() - 1 - i;
    flat = flat * extents[axis] + coords[axis];
  }
  return flat;
}

Indices combine(Indices a, const Indices& b, const std::function<Index(Index, Index)>& f) {
  std::transform(a.begin(), a.end(), b.begin(), a.begin(), f);
  return a;
}

constexpr Index kGuard = 16;

}  // namespace

Index sizeOf(const Indices& extents) {
  return std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies());
}

void forEachElement(const Indices& extents, const std::function<void(const Indices&)>& visit) {
  Indices coords(extents.size());
  for (Index left = sizeOf(extents); left > 0; --left) {
    visit(coords);
    for (std::size_t axis = 0; axis < extents.size() && ++coords[axis] == extents[axis]; ++axis) coords[axis] = 0;
  }
}

Naive::Naive(Indices givenExtents, const std::function<Value(const Indices&)>& element)
    : extents(std::move(givenExtents)) {
  forEachElement(extents, [&](const Indices& coords) { values.push_back(element(coords)); });
}

Naive::Naive(const Indices& givenExtents, const std::vector<double>& listed)
    : Naive(givenExtents, [&](const Indices& at) { return listed.at(flatten(at, givenExtents, true)); }) {}

Value Naive::operator()(const Indices& coords) const { return values.at(flatten(coords, extents, false)); }

Naive Naive::map(const std::function<Value(Value)>& f) const {
  return {extents, [&](const Indices& at) { return f((*this)(at)); }};
}

Naive Naive::zip(const Naive& other, const std::function<Value(Value, Value)>& f) const {
  return {combine(extents, other.extents, [](Index a, Index b) { return a == 1 ? b : a; }), [&](const Indices& at) {
            return f((*this)(combine(at, extents, std::modulus())), other(combine(at, other.extents, std::modulus())));
          }};
}

Naive Naive::shuffle(const Indices& order) const {
  Indices from(extents.size());
  return {combine(order, order, [&](Index axis, Index) { return extents[axis]; }), [&](const Indices& at) {
            for (auto index = at.begin(); const Index axis : order) from[axis] = *index++;
            return (*this)(from);
          }};
}

Naive Naive::reshape(const Indices& target, bool isRowMajor) const {
  Row flat(values.size());
  forEachElement(extents, [&](const Indices& at) { flat[flatten(at, extents, isRowMajor)] = (*this)(at); });
  return {target, [&](const Indices& at) { return flat.at(flatten(at, target, isRowMajor)); }};
}

Naive Naive::pick(const Indices& starts, const Indices& counts, const Indices& steps) const {
  return {counts, [&](const Indices& at) {
            return (*this)(combine(combine(at, steps, std::multiplies()), starts, std::plus()));
          }};
}

Naive Naive::wrap(const Indices& target, const Indices& shifts) const {
  const auto modulo = [](Index a, Index n) { return (a % n + n) % n; };
  return {target,
          [&](const Indices& at) { return (*this)(combine(combine(at, shifts, std::plus()), extents, modulo)); }};
}

Naive Naive::pad(const Indices& before, const Indices& after, Value filler) const {
  return {combine(combine(extents, before, std::plus()), after, std::plus()), [&](const Indices& at) {
            const Indices from = combine(at, before, std::minus());
            return sizeOf(combine(from, extents, [](Index i, Index n) { return i >= 0 && i < n; })) != 0 ? (*this)(from)
                                                                                                         : filler;
          }};
}

Naive Naive::concatenate(const Naive& other, Index axis) const {
  Indices joined = extents;
  joined[axis] += other.extents[axis];
  return {joined, [&](Indices at) {
            if (at[axis] < extents[axis]) return (*this)(at);
            at[axis] -= extents[axis];
            return other(at);
          }};
}

Naive Naive::reduce(const Indices& axes, const std::function<Value(const Row&)>& f) const {
  Indices kept = extents;
  for (const Index axis : axes) kept[axis] = 1;
  std::vector<Row> rows(sizeOf(kept));
  Indices to;
  forEachElement(extents, [&](const Indices& at) {
    to = at;
    for (const Index axis : axes) to[axis] = 0;
    rows[flatten(to, kept, false)].push_back((*this)(at));
  });
  return {kept, [&](const Indices& at) { return f(rows[flatten(at, kept, false)]); }};
}

Naive Naive::sum(const Indices& axes) const {
  return reduce(axes, [](const Row& row) { return std::accumulate(row.begin(), row.end(), Value()); });
}

Naive Naive::scan(Index axis, Value start, const std::function<Value(Value, Value)>& f, bool isExclusive) const {
  const Index stride = sizeOf({extents.begin(), extents.begin() + axis});
  Naive result = *this;
  for (Index i = 0; i < std::ssize(values); ++i) {
    const bool isFirst = i / stride % extents[axis] == 0;
    const Value before = isFirst ? start : result.values[i - stride];
    result.values[i] = !isExclusive ? f(before, values[i]) : isFirst ? start : f(before, values[i - stride]);
  }
  return result;
}

Naive Naive::contract(const Naive& other, Index count) const {
  Naive result;
  result.extents.assign(extents.begin(), extents.end() - count);
  const Index rows = sizeOf(result.extents);
  const Index depth = sizeOf({extents.end() - count, extents.end()});
  result.extents.insert(result.extents.end(), other.extents.begin() + count, other.extents.end());
  result.values.resize(sizeOf(result.extents));
  for (Index j = 0; j * rows < std::ssize(result.values); ++j) {
    for (Index k = 0; k < depth; ++k) {
      for (Index i = 0; i < rows; ++i)
        result.values[i + j * rows] += values[i + k * rows] * other.values[k + j * depth];
    }
  }
  return result;
}

Naive Naive::convolve(const Naive& kernel, const Indices& axes) const {
  Indices valid = extents;
  for (std::size_t i = 0; i < axes.size(); ++i) valid[axes[i]] -= kernel.extents[i] - 1;
  Indices from;
  return {valid, [&](const Indices& at) {
            Value sum;
            forEachElement(kernel.extents, [&](const Indices& tap) {
              from = at;
              for (std::size_t i = 0; i < axes.size(); ++i) from[axes[i]] += tap[i];
              sum += (*this)(from)*kernel(tap);
            });
            return sum;
          }};
}

testing::AssertionResult matches(const Naive& actual, const Naive& expected, double tolerance) {
  const std::string shape = testing::PrintToString(expected.extents);
  if (actual.extents != expected.extents)
    return testing::AssertionFailure() << testing::PrintToString(actual.extents) << " is not " << shape;
  for (std::size_t i = 0; i < actual.values.size(); ++i) {
    const Value a = actual.values[i];
    const Value b = expected.values[i];
    const bool isClose = std::isfinite(std::abs(b)) && std::abs(a - b) <= tolerance * (1 + std::abs(b));
    if (a == b || isClose || (std::isnan(a.real()) && std::isnan(b.real()))) continue;
    return testing::AssertionFailure() << "element " << i << " of " << shape << " is " << a << ", not " << b;
  }
  return testing::AssertionSuccess();
}

Indices Random::permutation(Index count) {
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[between(0, i)]);
  return order;
}

Indices Random::extents(Index rank, Index mostElements) {
  static const Indices kSizes{1,   1,   2,   2,    3,    3,    4,    4,    5,    7,    8,     9,     12,  13,
                              15,  16,  17,  24,   31,   32,   33,   63,   64,   65,   127,   128,   129, 255,
                              256, 257, 521, 1023, 1024, 1025, 4095, 4096, 4097, 9973, 40000, 131101};
  Indices shape(rank);
  for (const Index axis : permutation(rank)) {
    const Index fitting = std::upper_bound(kSizes.begin(), kSizes.end(), mostElements) - kSizes.begin();
    shape[axis] = kSizes[between(0, fitting - 1)];
    mostElements /= shape[axis];
  }
  if (rank > 0 && oneIn(40)) shape[between(0, rank - 1)] = 0;
  return shape;
}

Naive Random::integers(const Indices& shape, Index lowest, Index highest, bool isComplex) {
  const auto next = [&] { return static_cast<double>(between(lowest, highest)); };
  return {shape, [&](const Indices&) { return Value{next(), isComplex ? next() : 0}; }};
}

Placement Placement::dense(const Indices& extents, bool isRowMajor, Index misalignment) {
  Placement placement{kGuard + misalignment, 2 * kGuard + misalignment + sizeOf(extents), {}};
  for (auto axis = extents.begin(); axis != extents.end(); ++axis) {
    placement.strides.push_back(isRowMajor ? sizeOf({axis + 1, extents.end()}) : sizeOf({extents.begin(), axis}));
  }
  return placement;
}

Placement Placement::random(const Indices& extents, Random& random) {
  const Index misalignment = random.oneIn(4) ? random.between(1, 3) : 0;
  if (random.oneIn(2)) return dense(extents, random.oneIn(3), misalignment);
  Placement placement{kGuard + misalignment, 0, Indices(extents.size())};
  Index stride = random.oneIn(8) ? 2 : 1;
  for (const Index axis : random.permutation(std::ssize(extents))) {
    const bool isReversed = extents[axis] > 1 && random.oneIn(8);
    placement.strides[axis] = isReversed ? -stride : stride;
    placement.offset += isReversed ? stride * (extents[axis] - 1) : 0;
    stride *= extents[axis] + (extents[axis] > 2 && random.oneIn(5) ? 1 : 0);
  }
  placement.capacity = 2 * kGuard + misalignment + stride;
  return placement;
}

Indices Placement::places(const Indices& extents) const {
  Indices all;
  forEachElement(extents, [&](const Indices& at) {
    all.push_back(std::inner_product(at.begin(), at.end(), strides.begin(), offset));
  });
  return all;
}

}  // namespace test
