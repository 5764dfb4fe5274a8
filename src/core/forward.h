// Declarations of the public class templates, with their defaults.
#pragma once

#include "config.h"

namespace weft {

template <class Scalar, int Rank, int Options = ColMajor, class IndexType = DenseIndex>
class Tensor;
template <class Scalar, class Dimensions, int Options = ColMajor, class IndexType = DenseIndex>
class TensorFixedSize;
template <class PlainTensor, int Options = Unaligned>
class TensorMap;
template <class PlainTensor>
class TensorRef;
template <class Scalar, int Rank, int Layout = ColMajor>
class StridedMap;
template <class Scalar, int Rank, int Layout = ColMajor>
class GpuTensor;
template <class Scalar, int Rank, int Layout = ColMajor>
class PinnedTensor;

class DefaultDevice;
class ThreadPoolDevice;
class GpuDevice;

}  // namespace weft
