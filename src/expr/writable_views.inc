// The views that can be assigned to when `*this` can. Included like operations.inc.

template <detail::IndexArray Target>
EIGEN_DEVICE_FUNC auto reshape(const Target& extents) WEFT_REF {
  using View = detail::Reshape<NumDimensions, detail::requiredLength<Target>(), Layout>;
  auto self = WEFT_SELF;
  auto target = detail::toIndices(extents);
  if (detail::hasOpenExtent(target)) detail::inferExtent(target, self.shape().extents);
  return detail::wrap(detail::ViewNode(View(target), std::move(self)));
}
template <std::size_t N>
EIGEN_DEVICE_FUNC auto reshape(const detail::BracedIndex (&extents)[N]) WEFT_REF {
  return detail::wrap(WEFT_SELF).reshape(detail::toIndices(extents));
}

EIGEN_DEVICE_FUNC auto shuffle(const detail::PerAxis<NumDimensions>& permutation) WEFT_REF {
  return detail::wrap(detail::ViewNode(detail::Shuffle<NumDimensions>(permutation.values), WEFT_SELF));
}

EIGEN_DEVICE_FUNC auto swap_layout() WEFT_REF {
  return detail::wrap(detail::ViewNode(detail::SwapLayout<NumDimensions>(), WEFT_SELF));
}

EIGEN_DEVICE_FUNC auto slice(const detail::PerAxis<NumDimensions>& offsets,
                             const detail::PerAxis<NumDimensions>& extents) WEFT_REF {
  return detail::wrap(detail::ViewNode(detail::rangeView<detail::SliceRanges>(offsets, extents), WEFT_SELF));
}

EIGEN_DEVICE_FUNC auto stride(const detail::PerAxis<NumDimensions>& steps) WEFT_REF {
  return detail::wrap(detail::ViewNode(detail::rangeView<detail::StrideRanges>(steps), WEFT_SELF));
}

EIGEN_DEVICE_FUNC auto stridedSlice(const detail::PerAxis<NumDimensions>& starts,
                                    const detail::PerAxis<NumDimensions>& stops,
                                    const detail::PerAxis<NumDimensions>& steps) WEFT_REF {
  return detail::wrap(detail::ViewNode(detail::rangeView<detail::StridedSliceRanges>(starts, stops, steps), WEFT_SELF));
}

EIGEN_DEVICE_FUNC auto reverse(const detail::PerAxis<NumDimensions>& flags) WEFT_REF {
  return detail::wrap(detail::ViewNode(detail::Reverse<NumDimensions>(flags.values), WEFT_SELF));
}

EIGEN_DEVICE_FUNC auto chip(Eigen::Index offset, Eigen::Index axis) WEFT_REF {
  return detail::wrap(detail::ViewNode(detail::Chip<NumDimensions>(offset, axis), WEFT_SELF));
}
template <Eigen::Index Axis>
EIGEN_DEVICE_FUNC auto chip(Eigen::Index offset) WEFT_REF {
  static_assert(Axis >= 0 && Axis < NumDimensions, "weft: the tensor has no such axis");
  return detail::wrap(detail::ViewNode(detail::Chip<NumDimensions>(offset, Axis), WEFT_SELF));
}

EIGEN_DEVICE_FUNC auto roll(const detail::PerAxis<NumDimensions>& shifts) WEFT_REF {
  return detail::wrap(detail::RollNode(WEFT_SELF, detail::FixedShifts<NumDimensions>{shifts.values}));
}

template <TensorLike Other>
EIGEN_DEVICE_FUNC auto concatenate(Other&& other, Eigen::Index axis) WEFT_REF {
  return detail::wrap(detail::concatenateNode(WEFT_SELF, detail::nodeOf(std::forward<Other>(other)), axis));
}
