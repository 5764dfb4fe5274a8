// The views of DynamicBase that can be written. The including class defines WEFT_REF, the qualifier of `*this`.

auto reshape(RuntimeIndices extents) WEFT_REF {
  if (hasOpenExtent(extents.values)) inferExtent(extents.values, shape());
  if (checkedSize("reshape", extents.values) != size())
    fail("reshape: ", shape(), " has ", size(), " elements, but ", IndexSpan(extents.values), " has ",
         product(extents.values));
  return dynamicOf(extents.values, derived().flat());
}

auto shuffle(const RuntimeAxes& permutation) WEFT_REF {
  permutation.forAxesOf("shuffle", shape());
  return mapped<MapKind::Permutation>(derived(), AxisMap::shuffle(shape(), permutation.among("shuffle", shape())));
}

auto slice(const RuntimeIndices& offsets, const RuntimeIndices& extents) WEFT_REF {
  return mapped<MapKind::Part>(derived(), AxisMap::slice(shape(), offsets, extents));
}

auto stride(const RuntimeIndices& steps) WEFT_REF {
  return mapped<MapKind::Part>(derived(), AxisMap::stride(shape(), steps));
}

auto stridedSlice(const RuntimeIndices& starts, const RuntimeIndices& stops, const RuntimeIndices& steps) WEFT_REF {
  return mapped<MapKind::Part>(derived(), AxisMap::stridedSlice(shape(), starts, stops, steps));
}

auto reverse(const RuntimeIndices& flags) WEFT_REF {
  return mapped<MapKind::Part>(derived(), AxisMap::reverse(shape(), flags));
}

auto chip(Index offset, Index axis) WEFT_REF {
  return mapped<MapKind::Part>(derived(), AxisMap::chip(shape(), offset, axis));
}

auto diagonal(Index rowAxis = 0, Index columnAxis = 1) WEFT_REF {
  return mapped<MapKind::Part>(derived(), AxisMap::diagonal(shape(), rowAxis, columnAxis));
}

/// The same elements, as an expression of a fixed rank.
template <int Rank>
auto as() WEFT_REF {
  if (rank() != Rank) fail("as: the tensor ", shape(), " has rank ", rank(), ", not ", Rank);
  return derived().flat().reshape(toIndices<Rank>(derived().dimensions()));
}
