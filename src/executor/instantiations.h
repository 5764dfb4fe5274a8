// The templates that weft::compiled holds: the drivers and kernels that depend on a type or a reducer, but on no
// expression. Its own files define them, and all others only declare them.
#pragma once

#include "paths.h"

#if defined(WEFT_COMPILING)
#define WEFT_INSTANTIATE template
#else
#define WEFT_INSTANTIATE extern template
#endif

#if defined(WEFT_COMPILED) && !WEFT_HAS_CUDA
namespace weft::detail {
inline namespace WEFT_ABI {

#define WEFT_FOLD(...) \
  WEFT_INSTANTIATE void cpu::reduce(Host&, const cpu::Folding<__VA_ARGS__>&, Nest&); \
  WEFT_INSTANTIATE void cpu::foldRows<__VA_ARGS__>(const cpu::RowPass&, const cpu::Strip&, Index);

#define WEFT_NUMBER(T) \
  WEFT_FOLD(Sum<T>) \
  WEFT_FOLD(MeanOf<T>) \
  WEFT_FOLD(Extreme<T, true, PropagateFast>) \
  WEFT_FOLD(Extreme<T, false, PropagateFast>) \
  WEFT_FOLD(cpu::BestOfValues<Index, T, true>) \
  WEFT_FOLD(cpu::BestOfValues<Index, T, false>) \
  WEFT_INSTANTIATE void cpu::scan(Host&, const Sum<T>&, const cpu::ErasedTree&, Nest&, bool); \
  WEFT_INSTANTIATE void cpu::contract<T>(Host&, const ContractionProblem&, const cpu::ErasedTree&, int); \
  WEFT_INSTANTIATE void multiply<T>(HostBackend&, const Access&, FactorPair);

WEFT_NUMBER(float)
WEFT_NUMBER(double)

WEFT_INSTANTIATE void planAndRun(const DefaultDevice&, FunctionRef<Evaluator<DefaultDevice>&, bool>);
WEFT_INSTANTIATE void planAndRun(const ThreadPoolDevice&, FunctionRef<Evaluator<ThreadPoolDevice>&, bool>);

WEFT_INSTANTIATE void cpu::copyPlane<4>(cpu::Plane, cpu::Plane, Index, Index);
WEFT_INSTANTIATE void cpu::copyPlane<8>(cpu::Plane, cpu::Plane, Index, Index);


}  // namespace WEFT_ABI
}  // namespace weft::detail
#endif
#undef WEFT_INSTANTIATE
