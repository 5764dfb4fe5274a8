// The read-only members of TensorBase. They are written once and included for each value category of `*this`, because
// an expression must keep a temporary tensor alive but only refer to a named one. The including class defines WEFT_REF
// (the qualifier) and WEFT_SELF (the node of `*this`), and has Scalar, Index, NumDimensions and Layout.

#define WEFT_UNARY(name, Functor) \
  EIGEN_DEVICE_FUNC auto name() WEFT_REF { return detail::wrap(detail::mapNode<detail::Functor>(WEFT_SELF)); }

#define WEFT_BINARY(name, Functor)                                                                \
  template <detail::OperandFor<CoeffReturnType> Other>                                            \
  EIGEN_DEVICE_FUNC auto name(Other&& other) WEFT_REF {                                           \
    return detail::wrap(detail::mapWith<detail::Functor>(WEFT_SELF, std::forward<Other>(other))); \
  }

// Axes come as an array-like or in braces, which need an overload of their own.
#define WEFT_REDUCTION(name, TemplateParameter, ...)                                                         \
  template <TemplateParameter>                                                                               \
  EIGEN_DEVICE_FUNC auto name() WEFT_REF {                                                                   \
    return detail::wrap(detail::reduceNode<false>(__VA_ARGS__{}, WEFT_SELF, detail::iota<NumDimensions>())); \
  }                                                                                                          \
  template <TemplateParameter>                                                                               \
  EIGEN_DEVICE_FUNC auto name(KeepDims) WEFT_REF {                                                           \
    return detail::wrap(detail::reduceNode<true>(__VA_ARGS__{}, WEFT_SELF, detail::iota<NumDimensions>()));  \
  }                                                                                                          \
  template <detail::AxisList Axes, TemplateParameter, std::same_as<KeepDims>... Keep>                        \
  EIGEN_DEVICE_FUNC auto name(const Axes& axes, Keep...) WEFT_REF {                                          \
    return detail::wrap(detail::reduceNode < sizeof...(Keep) !=                                              \
                        0 > (__VA_ARGS__{}, WEFT_SELF, detail::toAxes<NumDimensions>(axes)));                \
  }                                                                                                          \
  template <TemplateParameter, std::size_t N, std::same_as<KeepDims>... Keep>                                \
  EIGEN_DEVICE_FUNC auto name(const detail::BracedIndex(&axes)[N], Keep...) WEFT_REF {                       \
    return detail::wrap(detail::reduceNode < sizeof...(Keep) !=                                              \
                        0 > (__VA_ARGS__{}, WEFT_SELF, detail::toAxes<NumDimensions>(axes)));                \
  }

// Element-wise.

#include "functions.inc"

template <int NanMode = PropagateFast, detail::OperandFor<CoeffReturnType> Other>
EIGEN_DEVICE_FUNC auto cwiseMax(Other&& other) WEFT_REF {
  return detail::wrap(
      detail::mapWith<detail::ExtremumOf<true, NanMode>::template Functor>(WEFT_SELF, std::forward<Other>(other)));
}

template <int NanMode = PropagateFast, detail::OperandFor<CoeffReturnType> Other>
EIGEN_DEVICE_FUNC auto cwiseMin(Other&& other) WEFT_REF {
  return detail::wrap(
      detail::mapWith<detail::ExtremumOf<false, NanMode>::template Functor>(WEFT_SELF, std::forward<Other>(other)));
}

template <detail::OperandFor<CoeffReturnType> Low, detail::OperandFor<CoeffReturnType> High>
EIGEN_DEVICE_FUNC auto clip(Low&& low, High&& high) WEFT_REF {
  return detail::wrap(detail::clipNode(WEFT_SELF, std::forward<Low>(low), std::forward<High>(high)));
}

template <detail::OperandFor<CoeffReturnType> Exponent>
EIGEN_DEVICE_FUNC auto pow(Exponent&& exponent) WEFT_REF {
  return detail::wrap(detail::powerNode(WEFT_SELF, std::forward<Exponent>(exponent)));
}

template <class T>
EIGEN_DEVICE_FUNC auto cast() WEFT_REF {
  return detail::wrap(detail::castNode<std::remove_const_t<T>>(WEFT_SELF));
}

template <class Then, class Otherwise>
EIGEN_DEVICE_FUNC auto select(Then&& then, Otherwise&& otherwise) WEFT_REF {
  return detail::wrap(detail::selectNode(WEFT_SELF, std::forward<Then>(then), std::forward<Otherwise>(otherwise)));
}

template <class Functor>
EIGEN_DEVICE_FUNC auto unaryExpr(const Functor& functor) WEFT_REF {
  return detail::wrap(detail::usersNode(detail::storable(functor), WEFT_SELF));
}

template <TensorLike Other, class Functor>
EIGEN_DEVICE_FUNC auto binaryExpr(Other&& other, const Functor& functor) WEFT_REF {
  return detail::wrap(
      detail::usersNode(detail::storable(functor), WEFT_SELF, detail::nodeOf(std::forward<Other>(other))));
}

// New values in this shape.

template <detail::ScalarFor<CoeffReturnType> Value = CoeffReturnType>
EIGEN_DEVICE_FUNC auto constant(const Value& value) WEFT_REF {
  return detail::wrap(detail::ConstantNode(WEFT_SELF, detail::scalarAs<CoeffReturnType>("constant", value)));
}

template <class Generator>
EIGEN_DEVICE_FUNC auto nullaryExpr(const Generator& generator) WEFT_REF {
  return detail::wrap(detail::nullaryNode(WEFT_SELF, detail::storable(generator)));
}

template <class Generator = internal::UniformRandomGenerator<CoeffReturnType>>
EIGEN_DEVICE_FUNC auto random(const Generator& generator = Generator()) WEFT_REF {
  return detail::wrap(detail::nullaryNode<true>(WEFT_SELF, generator));
}

template <class Generator>
EIGEN_DEVICE_FUNC auto generate(const Generator& generator) WEFT_REF {
  return detail::wrap(
      detail::generateNode(WEFT_SELF, detail::storable(generator), std::make_index_sequence<NumDimensions>{}));
}

// Reductions and scans.

WEFT_REDUCTION(sum, class T = CoeffReturnType, detail::SumOf<T>)
WEFT_REDUCTION(mean, class T = CoeffReturnType, detail::MeanOf<T>)
WEFT_REDUCTION(prod, class T = CoeffReturnType, detail::ProductOf<T>)
WEFT_REDUCTION(all, class Reducer = detail::All, Reducer)
WEFT_REDUCTION(any, class Reducer = detail::Any, Reducer)
WEFT_REDUCTION(maximum, int NanMode = PropagateFast, detail::Extreme<CoeffReturnType, true, NanMode>)
WEFT_REDUCTION(minimum, int NanMode = PropagateFast, detail::Extreme<CoeffReturnType, false, NanMode>)

template <class Axes, class Reducer, std::same_as<KeepDims>... Keep>
EIGEN_DEVICE_FUNC auto reduce(const Axes& axes, const Reducer& reducer, Keep...) WEFT_REF {
  return detail::wrap(detail::reduceNode < sizeof...(Keep) != 0 > (detail::adaptReducer<CoeffReturnType>(reducer),
                                                                   WEFT_SELF, detail::toAxes<NumDimensions>(axes)));
}
template <std::size_t N, class Reducer, std::same_as<KeepDims>... Keep>
EIGEN_DEVICE_FUNC auto reduce(const detail::BracedIndex (&axes)[N], const Reducer& reducer, Keep... keep) WEFT_REF {
  return detail::wrap(WEFT_SELF).reduce(detail::toAxes<NumDimensions>(axes), reducer, keep...);
}

EIGEN_DEVICE_FUNC auto argmax() WEFT_REF { return detail::wrap(detail::bestIndexNode<true>(WEFT_SELF)); }
EIGEN_DEVICE_FUNC auto argmin() WEFT_REF { return detail::wrap(detail::bestIndexNode<false>(WEFT_SELF)); }
template <std::same_as<KeepDims>... Keep>
EIGEN_DEVICE_FUNC auto argmax(Eigen::Index axis, Keep...) WEFT_REF {
  return detail::wrap(detail::bestIndexNode < true, sizeof...(Keep) != 0 > (WEFT_SELF, axis));
}
template <std::same_as<KeepDims>... Keep>
EIGEN_DEVICE_FUNC auto argmin(Eigen::Index axis, Keep...) WEFT_REF {
  return detail::wrap(detail::bestIndexNode < false, sizeof...(Keep) != 0 > (WEFT_SELF, axis));
}
EIGEN_DEVICE_FUNC auto index_pairs() WEFT_REF { return detail::wrap(detail::indexPairs(WEFT_SELF)); }

template <detail::IndexArray Axes>
EIGEN_DEVICE_FUNC auto trace(const Axes& axes) WEFT_REF {
  using View = detail::Diagonal<NumDimensions, detail::requiredLength<Axes>()>;
  return detail::wrap(detail::ViewNode(View(detail::toAxes<NumDimensions>(axes)), WEFT_SELF)).sum({View::kRank - 1});
}
template <std::size_t N>
EIGEN_DEVICE_FUNC auto trace(const detail::BracedIndex (&axes)[N]) WEFT_REF {
  return detail::wrap(WEFT_SELF).trace(detail::toAxes<NumDimensions>(axes));
}
EIGEN_DEVICE_FUNC auto trace() WEFT_REF { return detail::wrap(WEFT_SELF).trace(detail::iota<NumDimensions>()); }

EIGEN_DEVICE_FUNC auto cumsum(Eigen::Index axis, bool exclusive = false) WEFT_REF {
  return detail::wrap(detail::scanNode("cumsum", detail::SumOf<CoeffReturnType>{}, WEFT_SELF, axis, exclusive));
}
EIGEN_DEVICE_FUNC auto cumprod(Eigen::Index axis, bool exclusive = false) WEFT_REF {
  return detail::wrap(detail::scanNode("cumprod", detail::ProductOf<CoeffReturnType>{}, WEFT_SELF, axis, exclusive));
}
template <class Reducer>
EIGEN_DEVICE_FUNC auto scan(Eigen::Index axis, const Reducer& reducer, bool exclusive = false) WEFT_REF {
  return detail::wrap(
      detail::scanNode("scan", detail::adaptReducer<CoeffReturnType>(reducer), WEFT_SELF, axis, exclusive));
}

// Products and transforms.

template <TensorLike Other, detail::PairArray Pairs, class Kernel = NoOpOutputKernel>
EIGEN_DEVICE_FUNC auto contract(Other&& other, const Pairs& pairs, const Kernel& kernel = {}) WEFT_REF {
  return detail::wrap(detail::withOutputKernel(
      kernel, detail::contractNode(WEFT_SELF, detail::nodeOf(std::forward<Other>(other)), detail::toPairs(pairs))));
}
template <TensorLike Other, std::size_t N, class Kernel = NoOpOutputKernel>
EIGEN_DEVICE_FUNC auto contract(Other&& other, const detail::BracedPair (&pairs)[N], const Kernel& kernel = {})
    WEFT_REF {
  return detail::wrap(detail::withOutputKernel(
      kernel, detail::contractNode(WEFT_SELF, detail::nodeOf(std::forward<Other>(other)), detail::toPairs(pairs))));
}

template <TensorLike Kernel, detail::AxisList Axes>
EIGEN_DEVICE_FUNC auto convolve(Kernel&& kernel, const Axes& axes) WEFT_REF {
  return detail::wrap(detail::convolveNode(WEFT_SELF, detail::nodeOf(std::forward<Kernel>(kernel)),
                                           detail::toAxes<NumDimensions>(axes)));
}
template <TensorLike Kernel, std::size_t N>
EIGEN_DEVICE_FUNC auto convolve(Kernel&& kernel, const detail::BracedIndex (&axes)[N]) WEFT_REF {
  return detail::wrap(WEFT_SELF).convolve(std::forward<Kernel>(kernel), detail::toAxes<NumDimensions>(axes));
}

template <int ResultType, int Direction, detail::AxisList Axes>
EIGEN_DEVICE_FUNC auto fft(const Axes& axes) WEFT_REF {
  return detail::wrap(detail::fftNode<ResultType, Direction>(WEFT_SELF, detail::toAxes<NumDimensions>(axes)));
}
template <int ResultType, int Direction, std::size_t N>
EIGEN_DEVICE_FUNC auto fft(const detail::BracedIndex (&axes)[N]) WEFT_REF {
  return detail::wrap(detail::fftNode<ResultType, Direction>(WEFT_SELF, detail::toAxes<NumDimensions>(axes)));
}

template <class Operation>
auto customOp(const Operation& operation) WEFT_REF {
  return detail::wrap(detail::CustomNode(operation, WEFT_SELF));
}
template <TensorLike Other, class Operation>
auto customOp(Other&& other, const Operation& operation) WEFT_REF {
  return detail::wrap(detail::CustomNode(operation, WEFT_SELF, detail::nodeOf(std::forward<Other>(other))));
}

EIGEN_DEVICE_FUNC auto eval() WEFT_REF {
  auto self = WEFT_SELF;
  return detail::wrap(detail::EvalNode<decltype(self)>(std::move(self)));
}

// Views that cannot be written.

EIGEN_DEVICE_FUNC auto broadcast(const detail::PerAxis<NumDimensions>& copies) WEFT_REF {
  return detail::wrap(detail::ViewNode(detail::Broadcast<NumDimensions>(copies.values), WEFT_SELF));
}

template <detail::IndexArray Target>
EIGEN_DEVICE_FUNC auto broadcastTo(const Target& extents) WEFT_REF {
  using View = detail::BroadcastTo<NumDimensions, detail::requiredLength<Target>()>;
  return detail::wrap(detail::ViewNode(View(detail::toIndices(extents)), WEFT_SELF));
}
template <std::size_t N>
EIGEN_DEVICE_FUNC auto broadcastTo(const detail::BracedIndex (&extents)[N]) WEFT_REF {
  return detail::wrap(WEFT_SELF).broadcastTo(detail::toIndices(extents));
}

template <detail::PairArray Padding, detail::ScalarFor<CoeffReturnType> Value = CoeffReturnType>
EIGEN_DEVICE_FUNC auto pad(const Padding& padding, const Value& value = detail::zero<Value>()) WEFT_REF {
  return detail::wrap(detail::EmbedNode("pad",
                                        detail::FixedPlacement<NumDimensions>{detail::toPairs<NumDimensions>(padding)},
                                        WEFT_SELF, detail::scalarAs<CoeffReturnType>("pad", value)));
}
template <std::size_t N, detail::ScalarFor<CoeffReturnType> Value = CoeffReturnType>
EIGEN_DEVICE_FUNC auto pad(const detail::BracedPair (&padding)[N], const Value& value = detail::zero<Value>())
    WEFT_REF {
  return detail::wrap(WEFT_SELF).pad(std::span(padding), value);
}

EIGEN_DEVICE_FUNC auto inflate(const detail::PerAxis<NumDimensions>& steps) WEFT_REF {
  return detail::wrap(detail::EmbedNode("inflate", detail::FixedPlacement<NumDimensions>{{}, steps.values}, WEFT_SELF,
                                        detail::zero<CoeffReturnType>()));
}

EIGEN_DEVICE_FUNC auto extract_patches(const detail::PerAxis<NumDimensions>& extents) WEFT_REF {
  return detail::wrap(detail::densePatches(WEFT_SELF, extents.values));
}

EIGEN_DEVICE_FUNC auto extract_image_patches(Index rows = 1, Index cols = 1, Index rowStride = 1, Index colStride = 1,
                                             Index rowDilation = 1, Index colDilation = 1,
                                             PaddingType padding = PADDING_SAME,
                                             CoeffReturnType value = detail::zero<CoeffReturnType>()) WEFT_REF {
  return detail::wrap(detail::spatialPatches<2>(
      WEFT_SELF, {{{rows, rowStride, rowDilation}, {cols, colStride, colDilation}}}, padding, {}, value));
}

EIGEN_DEVICE_FUNC auto extract_image_patches(Index rows, Index cols, Index rowStride, Index colStride,
                                             Index rowDilation, Index colDilation, Index rowInflation,
                                             Index colInflation, Index top, Index bottom, Index left, Index right,
                                             CoeffReturnType value) WEFT_REF {
  return detail::wrap(
      detail::spatialPatches<2>(WEFT_SELF, {{{rows, rowStride, rowDilation}, {cols, colStride, colDilation}}},
                                PADDING_VALID, {{{top, bottom, rowInflation}, {left, right, colInflation}}}, value));
}

EIGEN_DEVICE_FUNC auto extract_volume_patches(Index planes, Index rows, Index cols, Index planeStride = 1,
                                              Index rowStride = 1, Index colStride = 1,
                                              PaddingType padding = PADDING_SAME,
                                              CoeffReturnType value = detail::zero<CoeffReturnType>()) WEFT_REF {
  return detail::wrap(detail::spatialPatches<3>(
      WEFT_SELF, {{{planes, planeStride}, {rows, rowStride}, {cols, colStride}}}, padding, {}, value));
}

EIGEN_DEVICE_FUNC auto extract_volume_patches(Index planes, Index rows, Index cols, Index planeStride, Index rowStride,
                                              Index colStride, Index planeInflation, Index rowInflation,
                                              Index colInflation, Index front, Index back, Index top, Index bottom,
                                              Index left, Index right,
                                              CoeffReturnType value = detail::zero<CoeffReturnType>()) WEFT_REF {
  return detail::wrap(detail::spatialPatches<3>(
      WEFT_SELF, {{{planes, planeStride}, {rows, rowStride}, {cols, colStride}}}, PADDING_VALID,
      {{{front, back, planeInflation}, {top, bottom, rowInflation}, {left, right, colInflation}}}, value));
}

#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_REDUCTION
