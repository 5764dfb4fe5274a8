// Work so small that a plan would cost more than the arithmetic. Results gather on the stack, so aliasing is safe.
#pragma once

#include "../core/trace.h"
#include "../cpu/fold/sums.h"
#include "../expr/nodes/contraction.h"
#include "../lower/lower.h"

namespace weft::detail {
inline namespace WEFT_ABI {

inline constexpr Index kMostSmallElements = 256;

template <class T>
concept SmallScalar = Number<T> && sizeof(T) <= 2 * sizeof(double);

/// A buffer that nothing initialises, not even for complex numbers.
template <SmallScalar T>
union SmallResults {
  SmallResults() {}  // NOLINT(modernize-use-equals-default): that would be deleted
  T values[kMostSmallElements];
};

/// Whether a node is only views and element-wise work over small tensors whose types give their extents.
template <Node N>
constexpr bool isFixed() {
  if constexpr (N::kKind == NodeKind::Memory) {
    return N::kFixedSize >= 0 && N::kFixedSize <= kMostSmallElements && !N::kOnGpu;
  } else if constexpr (N::kKind == NodeKind::Computed || N::kChildren == 0) {
    return N::kKind == NodeKind::Constant;
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (isFixed<ChildOf<N, I>>() && ...);
    }(ChildIndices<N>{});
  }
}

template <Node Destination, Node Source>
constexpr bool takesFixedPath() {
  if constexpr (Destination::kKind != NodeKind::Memory || !SmallScalar<typename Source::Scalar> || !Source::kHasAt) {
    return false;
  } else if constexpr (kIsReduce<Source>) {
    return isFixed<Destination>() && isFixed<ChildOf<Source>>();
  } else {
    return isFixed<Destination>() && isFixed<Source>();
  }
}

/// Goes by the definition of each element. With all of it inlined, the extents are constants and the checks fold away.
template <Node Destination, Node Source>
__attribute__((flatten)) inline void runFixedPath(const Destination& destination, const Source& source) {
  const auto extents = destination.shape().extents;
  SmallResults<typename Source::Scalar> results;
  Coords<Destination::kRank> coords{};
  for (Index i = 0; i < Destination::kFixedSize; ++i, advance<Destination::kLayout>(coords, extents))
    results.values[i] = source.at(coords);
  std::copy_n(results.values, Destination::kFixedSize, destination.data());
}

/// Indices of a product: a run that steps evenly through both factors, and a table of where each run starts.
class SmallGroup {
 public:
  SmallGroup() { lhs[0] = rhs[0] = 0; }

  /// Adds an index that is slower than those before it.
  WEFT_HOT void add(Index extent, Index lhsStride, Index rhsStride) {
    if (run == 1) {
      lhsStep = lhsStride;
      rhsStep = rhsStride;
    }
    if (runs == 1 && lhsStride == run * lhsStep && rhsStride == run * rhsStep) {
      run *= extent;
      return;
    }
    for (Index i = runs; i < runs * extent; cpu::keepScalar(++i)) {
      lhs[i] = lhs[i - runs] + lhsStride;
      rhs[i] = rhs[i - runs] + rhsStride;
    }
    runs *= extent;
  }

  Index run = 1;
  Index lhsStep = 0;
  Index rhsStep = 0;
  Index runs = 1;
  Index lhs[kMostSmallElements];
  Index rhs[kMostSmallElements];
};

/// Sums the products for as many of `count` results as fill packets P, or narrower ones. Returns that number.
template <class P, class T>
WEFT_HOT Index sumByPackets(T* sums, const T* a, const T* b, const SmallGroup& summed, Index count) {
  Index i = 0;
  for (; i + cpu::kLanesOf<P> <= count; i += cpu::kLanesOf<P>) {
    P sum = eigen::pset1<P>(T(0));
    for (Index run = 0; run < summed.runs; ++run) {
      for (Index k = 0; k < summed.run; cpu::keepScalar(++k)) {
        sum = eigen::pmadd(eigen::ploadu<P>(a + summed.lhs[run] + k * summed.lhsStep + i),
                           eigen::pset1<P>(b[summed.rhs[run] + k * summed.rhsStep]), sum);
      }
    }
    eigen::pstoreu(sums + i, sum);
  }
  if constexpr (cpu::kLanesOf<cpu::HalfPacket<P>> < cpu::kLanesOf<P>)
    i += sumByPackets<cpu::HalfPacket<P>>(sums + i, a + i, b, summed, count - i);
  return i;
}

template <class T>
void storeSmallProduct(T* out, const T* left, const T* right, const SmallGroup& kept, const SmallGroup& summed) {
  using Wide = AccumulatorOf<T>;
  for (Index line = 0; line < kept.runs; ++line, out += kept.run) {
    const T* a = left + kept.lhs[line];
    const T* b = right + kept.rhs[line];
    Index i = 0;
    if constexpr (std::is_floating_point_v<T> && kPacketSize<T> > 1) {
      if (kept.lhsStep == 1 && kept.rhsStep == 0) i = sumByPackets<Packet<T>>(out, a, b, summed, kept.run);
    }
    for (; i < kept.run; ++i) {
      Wide sum = zero<Wide>();
      for (Index run = 0; run < summed.runs; ++run) {
        const T* x = a + i * kept.lhsStep + summed.lhs[run];
        const T* y = b + i * kept.rhsStep + summed.rhs[run];
        for (Index k = 0; k < summed.run; cpu::keepScalar(++k))
          sum = math::multiplyAdd(convert<Wide>(x[k * summed.lhsStep]), convert<Wide>(y[k * summed.rhsStep]), sum);
      }
      out[i] = convert<T>(sum);
    }
  }
}

/// A product's indices: those of the result, in the order of its memory, and then the summed ones.
template <std::size_t Count>
struct SmallProduct {
  template <Node N, class Indices>
  WEFT_HOT static std::array<Index, Count> stridesOf(const N& factor, const Indices& indices) {
    const auto own = factor.shape().extents;
    std::array<Index, Count> strides{};
    Index dense = 1;
    for (int position = 0; position < N::kRank; ++position) {
      const int axis = axisInLayout(N::kLayout, N::kRank, position);
      strides[indices[axis]] += own[axis] == 1 ? 0 : dense;
      dense *= own[axis];
    }
    return strides;
  }

  template <int Rank, int Layout, class T>
  WEFT_HOT void store(T* out, const T* left, const T* right, bool isApart) const {
    Index count = 1;
    for (int index = 0; index < Rank; ++index) count *= extents[index];
    if (listeners.wantLog) logDirectPath("contraction", count);

    // The factor that the result runs along goes first.
    const bool swaps = Rank > 0 && lhs[Rank > 0 ? axisInLayout(Layout, Rank, 0) : 0] == 0;
    SmallGroup kept;
    SmallGroup summed;
    for (int position = 0; position < int{Count}; ++position) {
      const int index = position < Rank ? axisInLayout(Layout, Rank, position) : position;
      (position < Rank ? kept : summed).add(extents[index], (swaps ? rhs : lhs)[index], (swaps ? lhs : rhs)[index]);
    }
    SmallResults<T> results;
    storeSmallProduct(isApart ? out : results.values, swaps ? right : left, swaps ? left : right, kept, summed);
    if (!isApart) std::copy_n(results.values, count, out);
  }

  std::array<Index, Count> extents;
  std::array<Index, Count> lhs;
  std::array<Index, Count> rhs;
};

template <class N>
concept DenseOnHost = N::kKind == NodeKind::Memory && N::kIsDense && !N::kOnGpu;

template <class Destination, class Source>
concept MayBeSmallProduct =
    Source::kIsContraction && Source::kChildren == 2 && SmallScalar<typename Source::Scalar> &&
    DenseOnHost<Destination> && DenseOnHost<ChildOf<Source, 0>> && DenseOnHost<ChildOf<Source, 1>> &&
    ChildOf<Source, 0>::kRank + ChildOf<Source, 1>::kRank > 0;

template <DenseOnHost A, DenseOnHost B>
WEFT_HOT bool isApart(const A& a, const B& b) {
  return addressOf(a.data() + product(a.shape().extents)) <= addressOf(b.data()) ||
         addressOf(b.data() + product(b.shape().extents)) <= addressOf(a.data());
}

template <int Rank, std::size_t Count>
WEFT_HOT bool isSmallProduct(const std::array<Index, Count>& extents) {
  constexpr Index kMostTerms = 2048;
  Index count = 1;
  Index terms = 1;
  for (int index = 0; index < int{Count}; ++index) {
    if (extents[index] == 0 || extents[index] > kMostSmallElements) return false;
    if (((index < Rank ? count : terms) *= extents[index]) > kMostSmallElements) return false;
  }
  return count * terms <= kMostTerms;
}

/// All of it is inlined, so that axes which the program spells out are constants.
template <Node Destination, Node Source>
WEFT_HOT void runSmallProduct(const Destination& destination, const Source& source,
                              const Extents<Source::Indices::kCount>& extents) {
  using Small = SmallProduct<Source::Indices::kCount>;
  const auto& indices = source.indices.ofAxes();
  const Small product{extents, Small::stridesOf(source.first(), indices.data()),
                      Small::stridesOf(source.second(), indices.data() + ChildOf<Source>::kRank)};
  product.template store<Source::kRank, Destination::kLayout, typename Source::Scalar>(
      destination.data(), source.first().data(), source.second().data(),
      isApart(destination, source.first()) && isApart(destination, source.second()));
}

/// The reducer that ordinary data needs.
template <class Reducer>
struct QuickReducer : std::type_identity<Reducer> {};
template <KeepsSums Reducer>
  requires(Reducer::kQuick == 1)
struct QuickReducer<Reducer> : std::type_identity<cpu::SumAt<Reducer, 0>> {};

template <class Destination, class Source>
concept MayBeOneRun =
    kIsReduce<Source> && Source::kRank == 0 && DenseOnHost<Destination> && DenseOnHost<ChildOf<Source>> &&
    cpu::FoldsPackets<typename QuickReducer<typename Source::Reducer>::type>;

template <Node Source>
using QuickFolder = cpu::Folder<typename QuickReducer<typename Source::Reducer>::type>;

/// Whether a reduction of all of a dense tensor is too short for so many threads.
template <Node Source>
WEFT_HOT bool isOneRun(const Source& source, int threads) {
  constexpr auto kWorthSharing = static_cast<Index>(2 * kCyclesWorthAThread / cpu::ErasedTree::cyclesFor(0));
  const Index count = product(source.first().shape().extents);
  return count <= QuickFolder<Source>::kLongestRun && (threads <= 1 || count <= kWorthSharing);
}

/// False, with nothing written, if the values leave the range of a plain sum.
template <Node Destination, Node Source>
WEFT_HOT bool tryOneRun(const Destination& destination, const Source& source) {
  using Reducer = typename Source::Reducer;
  using Folder = QuickFolder<Source>;
  const Index count = product(source.first().shape().extents);
  auto total = source.reducer.start();
  if constexpr (KeepsSums<Reducer>) {
    Folder::along({}, total.of, 1, {source.first().data(), 0, count});
    if (Reducer::missing(total) != 0) return false;
  } else {
    Folder::along(source.reducer, &total, 1, {source.first().data(), 0, count});
  }
  if (listeners.wantLog) logDirectPath("reduce", count);
  *destination.data() = source.reducer.finish(total, count);
  return true;
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
