#pragma once

#include "../ops/evaluate.h"
#include "stored_elements.h"

namespace weft {
namespace detail {

template <class T>
concept NpyScalar = Number<T> && !std::is_same_v<T, bfloat16>;

WEFT_LIBRARY void writeNpy(const std::string& path, const NpyHeader& header, const void* data) {
  ReplacementFile file("saveNpy", path);
  const std::string text = header.text();
  file.write(text.data(), text.size());
  file.write(data, bytesFor(product(header.extents), header.format.bytes));
  file.commit();
}

inline namespace WEFT_ABI {

template <class T, int Rank, int Layout>
  requires(Rank != Dynamic)
Tensor<T, Rank, Layout> readTensor(Input& input, const NpyHeader& header, const LoadOptions& options) {
  checkElements(input, header, NumberFormat::of<T>(), Rank, options.convert);
  const auto extents = toIndices<Rank>(header.extents);
  if constexpr (Rank > 1) {
    if (header.isColumnMajor != (Layout == ColMajor)) {
      Tensor<T, Rank, Layout == ColMajor ? RowMajor : ColMajor> stored(extents);
      readElements(input, header, stored.data());
      return stored;
    }
  }
  Tensor<T, Rank, Layout> result(extents);
  readElements(input, header, result.data());
  return result;
}

}  // namespace WEFT_ABI
}  // namespace detail
inline namespace WEFT_PUBLIC_ABI {

/// Reads a file of this type and rank. Element (i, j, k) is NumPy's [i, j, k], whatever the file's order.
template <detail::Number T, int Rank, int Layout = ColMajor>
  requires(Rank != Dynamic)
Tensor<T, Rank, Layout> loadNpy(const std::string& path, const LoadOptions& options = {}) {
  detail::InputFile file("loadNpy", path);
  return detail::readTensor<T, Rank, Layout>(file, detail::readNpyHeader(file), options);
}

/// Writes a tensor or an expression in its own layout. A failure leaves an earlier file as it was.
template <TensorLike Source>
void saveNpy(const std::string& path, const Source& source) {
  using N = detail::NodeOf<const Source&>;
  static_assert(detail::NpyScalar<typename N::Scalar>, "weft: NumPy has no such type; use cast<T>()");
  if constexpr (detail::kIsGpuTensor<Source>) {
    weft::saveNpy(path, source.toHost());
  } else if constexpr (detail::DenseOnHost<N>) {
    const auto node = detail::nodeOf(source);
    const auto extents = node.shape().extents;
    constexpr bool kIsColumnMajor = N::kRank > 1 && N::kLayout == ColMajor;
    detail::writeNpy(path,
                     {detail::NumberFormat::of<typename N::Scalar>(), kIsColumnMajor, {extents.begin(), extents.end()}},
                     node.data());
  } else {
    weft::saveNpy(path, weft::evaluate(source));
  }
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
