// The templates that weft::compiled holds: the drivers and kernels that depend on a type or a reducer, but on no
// expression. Its own files define them, and all others only declare them.
#pragma once

#include "paths.h"

#if WEFT_HAS_LIBRARY
#if defined(WEFT_COMPILING)
#define WEFT_HELD template
#else
#define WEFT_HELD extern template
#endif

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
inline namespace WEFT_ENTRY_ABI {

#define WEFT_COPY(Size)                                                                   \
  WEFT_HELD void elementwise<true>(Gpu&, const Load<Word<Size>, 1>&, Span<const Access>); \
  WEFT_HELD WgmmaFactors packFactors<Size>(Gpu&, const ContractionConfig&);
#define WEFT_FOLD(T, ...) WEFT_HELD void reduce(Gpu&, const __VA_ARGS__&, const Load<T, 1>&, Nest&);
#define WEFT_NUMBER(T)                                                                                                 \
  WEFT_FOLD(T, Sum<T>)                                                                                                 \
  WEFT_FOLD(T, MeanOf<T>)                                                                                              \
  WEFT_FOLD(T, Extreme<T, true, PropagateFast>)                                                                        \
  WEFT_FOLD(T, Extreme<T, false, PropagateFast>)                                                                       \
  WEFT_HELD void reduce(Gpu&, const BestIndex<Index, T, true>&, const PositionsAndValues<T>&, Nest&);                  \
  WEFT_HELD void reduceSubnest(Gpu&, const Sum<T>&, const Load<T, 1>&, Nest&, Index);                                  \
  WEFT_HELD void reduceSubnest(Gpu&, const MergeOf<MeanOf<T>>&, const Load<MeanOf<T>::Accumulator, 1>&, Nest&, Index); \
  WEFT_HELD void scan(Gpu&, const Sum<T>&, const Load<T, 1>&, Nest&, bool);                                            \
  WEFT_HELD void elementwise<false>(Gpu&, const Constant<T>&, Span<const Access>);                                     \
  WEFT_HELD void convolve<T>(Gpu&, Span<const Access>);                                                                \
  WEFT_HELD bool contract<T>(Gpu&, const ContractionProblem&);

template <class T>
using PositionsAndValues = Apply<Pair<Index, T>, MakePair<Index>, Position<1, false>, Load<T, 2>>;

WEFT_COPY(2)
WEFT_COPY(4)
WEFT_COPY(8)
WEFT_NUMBER(float)
WEFT_NUMBER(double)
WEFT_HELD bool contract<half>(Gpu&, const ContractionProblem&);

}  // namespace WEFT_ENTRY_ABI
}  // namespace weft::detail::gpu
#else
namespace weft::detail {
inline namespace WEFT_ABI {

#define WEFT_COPY(Size) WEFT_HELD void cpu::copyPlane<Size>(const cpu::Plane&, const cpu::Plane&, Index, Index);
#define WEFT_FOLD(...)                                                        \
  WEFT_HELD void cpu::reduce(Host&, const cpu::Folding<__VA_ARGS__>&, Nest&); \
  WEFT_HELD void cpu::foldRows<__VA_ARGS__>(const cpu::RowPass&, const cpu::Strip&, Index);
#define WEFT_DIRECT_FOLD(T, ...) \
  WEFT_FOLD(__VA_ARGS__)         \
  WEFT_HELD void cpu::reduceDirectly(cpu::Direct&, const __VA_ARGS__&, const cpu::Lines&, T*);
#define WEFT_DIRECT_LOOPS(Layout, Rank, Count)                                                                \
  WEFT_HELD void cpu::Direct::store<Layout, Rank>(const cpu::ErasedTree&, const Extents<Rank>&,               \
                                                  const Strided<Rank>(&)[Count]);                             \
  WEFT_HELD void cpu::storeGuarded<Layout, Rank>(cpu::Direct&, const cpu::ErasedTree&, const Extents<Rank>&,  \
                                                 Strided<Rank>(&)[Count]);                                    \
  WEFT_HELD cpu::Lines cpu::linesOf<Layout, Rank>(cpu::Direct&, const cpu::ErasedTree&, const Extents<Rank>&, \
                                                  Strided<Rank>(&)[Count], AxisSet);
#define WEFT_DIRECT_RANK(Rank)         \
  WEFT_DIRECT_LOOPS(ColMajor, Rank, 2) \
  WEFT_DIRECT_LOOPS(ColMajor, Rank, 3) \
  WEFT_DIRECT_LOOPS(RowMajor, Rank, 2) \
  WEFT_DIRECT_LOOPS(RowMajor, Rank, 3)
#define WEFT_NUMBER(T)                                                                                                \
  WEFT_DIRECT_FOLD(T, Sum<T>)                                                                                         \
  WEFT_DIRECT_FOLD(T, MeanOf<T>)                                                                                      \
  WEFT_DIRECT_FOLD(T, Extreme<T, true, PropagateFast>)                                                                \
  WEFT_DIRECT_FOLD(T, Extreme<T, false, PropagateFast>)                                                               \
  WEFT_FOLD(cpu::BestOfValues<Index, T, true>)                                                                        \
  WEFT_HELD void cpu::scan(Host&, const Sum<T>&, const cpu::ErasedTree&, Nest&, bool);                                \
  WEFT_HELD void cpu::contract<T>(Host&, const ContractionProblem&, const cpu::ErasedTree&, int);                     \
  WEFT_HELD void cpu::findBestDirectly(cpu::Direct&, const BestIndex<Index, T, true>&, const cpu::Lines&, Index*);    \
  WEFT_HELD void cpu::scanDirectly(cpu::Direct&, const Sum<T>&, const cpu::Lines&, T*, bool);                         \
  WEFT_HELD void cpu::multiplyDirectly(cpu::Direct&, T*, const T*, const T*, cpu::ProductLoops&, cpu::ProductLoops&); \
  WEFT_HELD void cpu::convolveLine(T*, Index, const T*, const Index*, const T*, Index);                               \
  WEFT_HELD bool cpu::tryConvolve<T>(Host&, Span<const Access>);                                                      \
  WEFT_HELD void multiply<T>(HostBackend&, const Access&, FactorPair);

WEFT_COPY(1)
WEFT_COPY(2)
WEFT_COPY(4)
WEFT_COPY(8)
WEFT_DIRECT_RANK(1)
WEFT_DIRECT_RANK(2)
WEFT_DIRECT_RANK(3)
WEFT_DIRECT_RANK(4)
WEFT_NUMBER(float)
WEFT_NUMBER(double)
WEFT_NUMBER(int)
WEFT_HELD void planAndRun(const AnyHostDevice&, FunctionRef<Evaluator<AnyHostDevice>&, bool>);

}  // namespace WEFT_ABI
}  // namespace weft::detail
#endif

#undef WEFT_DIRECT_RANK
#undef WEFT_DIRECT_LOOPS
#undef WEFT_DIRECT_FOLD
#undef WEFT_NUMBER
#undef WEFT_FOLD
#undef WEFT_COPY
#undef WEFT_HELD
#endif
