// Dynamic tensors in .npy files, through DLPack, and as text. `Dynamic` stands where a rank would.
#pragma once

#include "../interop/dlpack.h"
#include "../interop/npy.h"
#include "../interop/printing.h"
#include "tensor.h"

namespace weft {
namespace detail {

/// The same elements with the axes in the opposite order, which turns one layout into the other.
template <DynamicLike X>
auto transposed(const X& x) {
  IndexVector order = axesFirst({}, x.rank());
  std::reverse(order.begin(), order.end());
  return x.shuffle(order);
}

template <class T, class Device, class Foreign>
auto dynamicFromDLPack(const Device& device, const Foreign& tensor) {
  const DLPackTensor<T, kMaxRank, ColMajor, Device> padded(device, tensor, dlpack::LowerRank::IsPadded);
  const auto extents = padded.dimensions();
  return dynamicOf({extents.begin(), extents.begin() + dlpack::rankOf(tensor)}, padded.reshape({padded.size()}));
}

inline namespace WEFT_ABI {

template <class T, int Rank, int Layout>
  requires(Rank == Dynamic)
DynamicTensor<T> readTensor(Input& input, const NpyHeader& header, const LoadOptions& options) {
  static_assert(Layout == ColMajor, "weft: a dynamic tensor is column-major");
  checkElements(input, header, NumberFormat::of<T>(), Dynamic, options.convert);
  IndexVector extents = header.extents;
  if (!header.isColumnMajor) std::reverse(extents.begin(), extents.end());
  DynamicTensor<T> stored(extents);
  readElements(input, header, stored.data());
  if (!header.isColumnMajor && stored.rank() > 1) return transposed(stored);
  return stored;
}

}  // namespace WEFT_ABI
}  // namespace detail

/// A writable view of another library's tensor of any rank.
template <class T, int Rank, class Foreign>
  requires(Rank == Dynamic)
auto fromDLPack(const Foreign& tensor) {
  return detail::dynamicFromDLPack<T>(DefaultDevice(), tensor);
}

#if WEFT_HAS_CUDA
template <class T, int Rank, class Foreign>
  requires(Rank == Dynamic)
auto fromDLPack(const GpuDevice& device, const Foreign& tensor) {
  return detail::dynamicFromDLPack<T>(device, tensor);
}
#endif

inline namespace WEFT_PUBLIC_ABI {

/// The consumer shares the elements until it calls the deleter.
template <class Managed = DLManagedTensor, DynamicLike X>
  requires requires(X& tensor) { tensor.data(); }
Managed* toDLPack(X&& tensor) {
  const detail::IndexVector& extents = tensor.dimensions();
  detail::IndexVector strides;
  for (Index axis = 0; axis < tensor.rank(); ++axis)
    strides.push_back(detail::product(detail::IndexSpan(extents).first(axis)));
  const auto node = detail::nodeOf(tensor.flat());
  return detail::exported<Managed, node.kWritable>(node, extents, strides);
}

/// Reads a file of this type and any rank.
template <detail::Number T, int Rank>
  requires(Rank == Dynamic)
DynamicTensor<T> loadNpy(const std::string& path, const LoadOptions& options = {}) {
  detail::InputFile file("loadNpy", path);
  return detail::readTensor<T, Dynamic, ColMajor>(file, detail::readNpyHeader(file), options);
}

template <DynamicLike Source>
void saveNpy(const std::string& path, const Source& source) {
  using T = typename Source::Scalar;
  static_assert(detail::NpyScalar<T>, "weft: NumPy has no such type; use cast<T>()");
  if constexpr (std::is_same_v<Source, DynamicTensor<T>>) {
    detail::writeNpy(path, {detail::NumberFormat::of<T>(), source.rank() > 1, source.dimensions()}, source.data());
  } else {
    weft::saveNpy(path, weft::toHost(detail::homeOf(source.flat()), source));
  }
}

template <DynamicLike X>
std::ostream& operator<<(std::ostream& out, const X& x) {
  const auto rowMajor = weft::toHost(detail::homeOf(x.flat()), detail::transposed(x));
  const TensorIOFormat format = TensorIOFormat::Plain();
  std::vector<std::string> texts;
  for (Index i = 0; i < x.size(); ++i) texts.push_back(detail::textOf(out, rowMajor.data()[i], format));
  detail::printTexts(out, texts, x.dimensions(), format);
  return out;
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
