// Results whose size depends on the data. These run at once, and wait for the device.
#pragma once

#include "gather.h"
#include "grouping.h"

namespace weft {
namespace detail {

/// The elements that pass a test, as bits, with running counts that give each its rank among them.
struct Marks {
  template <class Device, class Test>
  Marks(const OperationContext<Device>& context, Index size, const Test& test)
      : groups(ceilDiv(size, MarkedWord::kGroupElements)) {
    if (size == 0) return;
    auto* marked = context.template allocate<MarkedWord>(groups * MarkedWord::kPerGroup);
    auto* totals = context.template allocate<Index>(groups);
    context.mark(marked, totals, size, test);
    context.runSoFar();  // so that the device works while the rest is planned
    const auto running = denseNode<ColMajor>(totals, Extents<1>{groups});
    context.assign(running, scanNode("cumsum", Sum<Index>{}, running, 0, false));
    words = marked;
    ends = totals;
  }

  template <class Device>
  Index count(const OperationContext<Device>& context) const {
    return groups == 0 ? 0 : context.download(ends + groups - 1, 1)[0];
  }

  void listAddresses(AddressList& list) { list.add(words, ends); }

  Index groups;
  const MarkedWord* words = nullptr;
  const Index* ends = nullptr;  ///< the rank after each group's last
};

/// `Lanes` threads share a word.
template <int Lanes, class Visit>
struct VisitMarked {
  static constexpr std::uint32_t kFirstLane = UINT32_MAX / ((1U << Lanes) - 1);

  EIGEN_DEVICE_FUNC void operator()(Index lane, Index word, Index) const {
    const MarkedWord marked = marks.words[word];
    const Index group = word / MarkedWord::kPerGroup;
    const Index first = (group > 0 ? marks.ends[group - 1] : 0) + marked.earlier;
    for (std::uint32_t left = marked.bits & kFirstLane << lane; left != 0; left &= left - 1) {
      const std::uint32_t below = (left - 1) & ~left;
      visit(first + countBits(marked.bits & below), word * MarkedWord::kBits + countBits(below));
    }
  }

  EIGEN_DEVICE_FUNC static int countBits(std::uint32_t bits) {
#if defined(__CUDA_ARCH__)
    return __popc(bits);
#else
    return std::popcount(bits);
#endif
  }

  void listAddresses(AddressList& list) { list.add(marks, visit); }

  Marks marks;
  Visit visit;
};

/// Calls `visit(rank, position)` for each marked element, of which there are `count`.
template <class Device, class Visit>
void forEachMarked(const OperationContext<Device>& context, const Marks& marks, Index count, const Visit& visit) {
  const Index words = marks.groups * MarkedWord::kPerGroup;
  if constexpr (OperationContext<Device>::kIsGpu) {
    // Where a word holds several, neighbouring threads write neighbouring results.
    constexpr int kLanes = 8;
    if (count > 2 * words)
      return context.forEach("compact", {kLanes, words, 1}, VisitMarked<kLanes, Visit>{marks, visit});
  }
  if (count > 0) context.forEach("compact", flatGrid(words), VisitMarked<1, Visit>{marks, visit}, MarkedWord::kBits);
}

template <class T>
struct IsNonZero {
  EIGEN_DEVICE_FUNC bool operator()(Index position) const { return isTrue(in[position]); }
  void listAddresses(AddressList& list) { list.add(in); }
  const T* in;
};

struct HasIndex {
  EIGEN_DEVICE_FUNC bool operator()(Index position) const { return values[position] == index; }
  void listAddresses(AddressList& list) { list.add(values); }
  IndexValues values;
  Index index;
};

template <int Rank, int Layout>
struct WriteCoordinates {
  EIGEN_DEVICE_FUNC void operator()(Index rank, Index position) const {
    for (int axis = Rank - 1; axis >= 0; --axis) {
      out[Layout == ColMajor ? rank + axis * count : rank * Rank + axis] =
          axis == 0 ? position : extents[axis].takeDigit(position);
    }
  }
  void listAddresses(AddressList& list) { list.add(out); }
  Index* out;
  Index count;
  std::array<IndexDivisor, std::max(Rank, 1)> extents{};
};

template <class T>
struct CopyElement {
  EIGEN_DEVICE_FUNC void operator()(Index rank, Index position) const { out[rank] = in[position]; }
  void listAddresses(AddressList& list) { list.add(out, in); }
  T* out;
  const T* in;
};

template <class Device, class T>
void gatherAt(OperationContext<Device>& context, T* out, const T* in, const Grid& grid, const Index* positions,
              Index count) {
  gatherRows(
      context, out, in, grid,
      {positions, count, grid.length, NegativeIndex::IsRefused, context.reporter("index", {&count, 1}, ColMajor)});
}

template <class Device, class T>
void copyMarked(OperationContext<Device>& context, T* out, const T* in, const Grid& grid, const Marks& marks,
                Index count) {
  if (grid.withLength(count).size() == 0) return;
  if (grid.size() == grid.length) return forEachMarked(context, marks, count, CopyElement<T>{out, in});
  auto* positions = context.template allocate<Index>(count);
  forEachMarked(context, marks, count, WriteCoordinates<1, ColMajor>{positions, count});
  gatherAt(context, out, in, grid, positions, count);
}

struct StartOfRun {
  EIGEN_DEVICE_FUNC Index operator()(Index, Index key, Index) const {
    return partitionPoint(count, [&](Index j) { return keys[j] < key; });
  }
  void listAddresses(AddressList& list) { list.add(keys); }
  IndexValues keys;
  Index count;
};

}  // namespace detail
inline namespace WEFT_PUBLIC_ABI {

/// A matrix whose rows are the coordinates of the elements that are not zero, ordered with the last axis fastest.
template <AnyDevice Device, TensorLike Condition>
auto where(const Device& device, const Condition& condition) {
  using Given = detail::NodeOf<const Condition&>;
  // Only memory is worth reading in its own type.
  using T = std::conditional_t<Given::kKind == detail::NodeKind::Memory, typename Given::Scalar, bool>;
  const auto node = detail::convertNode<T>(detail::calledOnce(detail::nodeOf(condition)));
  const auto in = node.shape().extents;
  detail::EagerContext<Device> context(device, "where", node);
  const detail::Marks marks(context, detail::product(in), detail::IsNonZero<T>{context.read(node, RowMajor)});
  const Index count = marks.count(context);
  auto coordinates = detail::tensorOn<Index, Given::kLayout>(device, detail::Extents<2>{count, Given::kRank});
  context.writes(coordinates);
  detail::WriteCoordinates<Given::kRank, Given::kLayout> write{coordinates.data(), count};
  for (int axis = 0; axis < Given::kRank; ++axis)
    write.extents[axis] = detail::IndexDivisor(in[axis], detail::product(in));
  detail::forEachMarked(context, marks, count, write);
  context.finish();
  return coordinates;
}

template <TensorLike Condition>
auto where(const Condition& condition) {
  return weft::where(detail::homeOf(condition), condition);
}

/// The slices of `x` along an axis for which a vector of conditions holds.
template <AnyDevice Device, TensorLike Condition, TensorLike X>
auto compress(const Device& device, const Condition& condition, const X& x, Index axis = 0) {
  axis = detail::axisIn<X>(axis);
  const auto keeps = detail::convertNode<bool>(detail::calledOnce(detail::nodeOf(condition)));
  const auto node = detail::calledOnce(detail::nodeOf(x));
  using N = decltype(node);
  static_assert(decltype(keeps)::kRank == 1, "weft: compress needs a condition of rank 1");
  const auto in = node.shape().extents;
  detail::checkAlong("compress", "conditions", keeps.shape().extents, axis, in);
  detail::EagerContext<Device> context(device, "compress", keeps, node);
  const detail::Marks marks(context, in[axis], detail::IsNonZero<bool>{context.read(keeps, ColMajor)});
  const auto* slices = context.read(node, N::kLayout);
  const Index count = marks.count(context);
  auto kept = detail::tensorOn<typename N::Scalar, N::kLayout>(device, detail::withExtent(in, axis, count));
  context.writes(kept);
  detail::copyMarked(context, kept.data(), slices, detail::gridAround(in, N::kLayout, axis), marks, count);
  context.finish();
  return kept;
}

template <TensorLike Condition, TensorLike X>
auto compress(const Condition& condition, const X& x, Index axis = 0) {
  return weft::compress(detail::homeOf(x), condition, x, axis);
}

/// A std::vector of `count` tensors. Slice j of `x` along an axis goes to tensor `parts(j)`, and order is kept.
template <AnyDevice Device, TensorLike X, TensorLike Parts>
auto dynamicPartition(const Device& device, const X& x, const Parts& parts, Index count, Index axis = 0) {
  axis = detail::axisIn<X>(axis);
  constexpr const char* kName = "dynamicPartition";
  constexpr Index kFewerThanASort = 3;
  const auto node = detail::calledOnce(detail::nodeOf(x));
  const auto given = detail::indexNode(detail::nodeOf(parts));
  using N = decltype(node);
  using T = typename N::Scalar;
  static_assert(decltype(given)::kRank == 1, "weft: dynamicPartition needs part numbers of rank 1");
  const auto in = node.shape().extents;
  detail::checkAlong(kName, "part numbers", given.shape().extents, axis, in);
  if (count < 1) detail::fail(kName, ": the number of parts, ", count, ", is not positive");
  detail::EagerContext<Device> context(device, kName, node, given);
  const detail::CheckedIndices numbers = context.indices(given, ColMajor, count, detail::NegativeIndex::IsRefused);
  const T* slices = context.read(node, N::kLayout);
  const detail::Grid grid = detail::gridAround(in, N::kLayout, axis);
  std::vector<decltype(detail::tensorOn<T, N::kLayout>(device, in))> results;
  results.reserve(count);
  const auto nextResult = [&](Index length) {
    results.push_back(detail::tensorOn<T, N::kLayout>(device, detail::withExtent(in, axis, length)));
    context.writes(results.back());
    return results.back().data();
  };

  if (count <= kFewerThanASort || numbers.count == 0) {
    std::vector<detail::Marks> marks;
    for (Index part = 0; part < count; ++part)
      marks.emplace_back(context, numbers.count, detail::HasIndex{numbers.values, part});
    std::vector<Index> lengths(count);
    for (Index part = 0; part < count; ++part) lengths[part] = marks[part].count(context);
    if (std::accumulate(lengths.begin(), lengths.end(), Index{0}) != numbers.count) {
      // Some number names no part. The wait raises it.
      context.forEach("check indices", detail::flatGrid(numbers.count), detail::VisitIndex{numbers});
      context.runSoFar();
      device.synchronize();
    }
    for (Index part = 0; part < count; ++part)
      detail::copyMarked(context, nextResult(lengths[part]), slices, grid, marks[part], lengths[part]);
    context.finish();
    return results;
  }
  const detail::Runs runs = detail::sortedRuns(context, numbers);
  auto* bounds = context.template allocate<Index>(count + 1);
  context.generate("bounds", bounds, detail::flatGrid(count + 1), detail::StartOfRun{runs.keys, numbers.count});
  const std::vector<Index> starts = context.download(bounds, count + 1);
  for (Index part = 0; part < count; ++part) {
    const Index length = starts[part + 1] - starts[part];
    detail::gatherAt(context, nextResult(length), slices, grid, runs.order + starts[part], length);
    context.runSoFar();  // while the next result is allocated
  }
  context.finish();
  return results;
}

template <TensorLike X, TensorLike Parts>
auto dynamicPartition(const X& x, const Parts& parts, Index count, Index axis = 0) {
  return weft::dynamicPartition(detail::homeOf(x), x, parts, count, axis);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
