#pragma once

#include "../ops/evaluate.h"
#include "npy_header.h"

namespace weft {
namespace detail {

template <class T>
concept NpyScalar = Number<T> && !std::is_same_v<T, bfloat16>;

/// An open file that is known to hold every element of a tensor of this type and rank, which may be `Dynamic`.
class NpyInput {
 public:
  WEFT_HOST_LIBRARY NpyInput(const std::string& path, NumberFormat format, int rank)
      : file_("loadNpy", path), header_(readNpyHeader(file_)), bytes_(format.bytes) {
    const IndexSpan extents(header_.extents);
    if (header_.format != format)
      file_.refuse("it holds ", header_.format.name().c_str(), " ", extents, ", not ", format.name().c_str());
    if (std::ssize(extents) > kMaxRank)
      file_.refuse<ShapeError>("it has ", extents.size(), " axes, but a tensor has at most ", kMaxRank);
    if (rank != Dynamic && std::ssize(extents) != rank)
      file_.refuse<ShapeError>("it holds ", extents, ", which is not of rank ", rank);
    for (const Index extent : extents) {
      if (productOverflows(bytes_, extent)) file_.refuse("its shape, ", extents, ", overflows the address space");
      if (extent != 0) bytes_ *= extent;
    }
    if (product(extents) == 0) bytes_ = 0;
    file_.expect(bytes_, "data");
  }

  const NpyHeader& header() const { return header_; }

  WEFT_HOST_LIBRARY void readInto(void* data) {
    file_.read(data, bytes_, "data");
    auto* bytes = static_cast<unsigned char*>(data);
    const int part = header_.format.partBytes();
    for (Index i = 0; header_.isSwapped && i < bytes_; i += part) std::reverse(bytes + i, bytes + i + part);
    // NumPy takes any other byte than 0 as true, and C++ only 1.
    for (Index i = 0; header_.format.kind == NumberFormat::Kind::Bool && i < bytes_; ++i) bytes[i] = bytes[i] != 0;
  }

 private:
  InputFile file_;
  NpyHeader header_;
  Index bytes_;
};

WEFT_LIBRARY void writeNpy(const std::string& path, const NpyHeader& header, const void* data) {
  ReplacementFile file("saveNpy", path);
  const std::string text = header.text();
  file.write(text.data(), text.size());
  file.write(data, bytesFor(product(header.extents), header.format.bytes));
  file.commit();
}

}  // namespace detail
inline namespace WEFT_PUBLIC_ABI {

/// Reads a file of this type and rank. Element (i, j, k) is NumPy's [i, j, k], whatever the file's order.
template <detail::NpyScalar T, int Rank, int Layout = ColMajor>
  requires(Rank != Dynamic)
Tensor<T, Rank, Layout> loadNpy(const std::string& path) {
  detail::NpyInput input(path, detail::NumberFormat::of<T>(), Rank);
  const auto extents = detail::toIndices<Rank>(input.header().extents);
  if constexpr (Rank > 1) {
    if (input.header().isColumnMajor != (Layout == ColMajor)) {
      Tensor<T, Rank, Layout == ColMajor ? RowMajor : ColMajor> stored(extents);
      input.readInto(stored.data());
      return stored;
    }
  }
  Tensor<T, Rank, Layout> result(extents);
  input.readInto(result.data());
  return result;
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
