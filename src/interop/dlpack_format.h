// DLPack's structs, read and written as templates, so that the program's own dlpack.h defines them.
#pragma once

#include "../container/strided_map.h"
#include "../core/number_format.h"

struct DLManagedTensor;

namespace weft::detail {

template <class D>
concept DLTensorLike = requires(const D& tensor) { tensor.byte_offset; };
template <class M>
concept DLManagedLike = requires(const M& managed) { managed.dl_tensor; };
template <class M>
concept DLVersioned = requires(const M& managed) { managed.version; };

namespace dlpack {

inline constexpr int kCpu = 1;
inline constexpr int kCuda = 2;
inline constexpr int kCudaHost = 3;
inline constexpr int kCudaManaged = 13;
inline constexpr std::uint64_t kReadOnly = 1;
inline constexpr unsigned kMajorVersion = 1;
/// In the order of NumberFormat::Kind.
inline constexpr std::array<std::uint8_t, 6> kTypeCodes{6, 0, 1, 2, 4, 5};

struct Place {
  int type = kCpu;
  int ordinal = 0;
};

WEFT_LIBRARY void checkType(NumberFormat wanted, int code, int bits, int lanes) {
  const auto kind = std::find(kTypeCodes.begin(), kTypeCodes.end(), code) - kTypeCodes.begin();
  if (kind == std::ssize(kTypeCodes) || bits % 8 != 0 || lanes != 1) {
    fail<Error>("DLPack: the elements have type code ", code, ", ", bits, " bits and ", lanes, " lanes, which is not ",
                wanted.name().c_str());
  }
  const NumberFormat given{static_cast<NumberFormat::Kind>(kind), bits / 8};
  if (given != wanted) fail<Error>("DLPack: the elements are ", given.name().c_str(), ", not ", wanted.name().c_str());
}

WEFT_LIBRARY void checkPlace(Place wanted, Place given) {
  if (given.type == kCudaHost || given.type == kCudaManaged) return;
  if (given.type == wanted.type && (given.type == kCpu || given.ordinal == wanted.ordinal)) return;
  if (given.type == kCuda)
    fail<DeviceError>("DLPack: the tensor is on GPU ", given.ordinal, "; pass a GpuDevice of that GPU");
  if (given.type == kCpu) fail<DeviceError>("DLPack: the tensor is in host memory, which the GPU cannot reach");
  fail<DeviceError>("DLPack: device type ", given.type, " is neither the CPU nor CUDA");
}

/// A tensor of a lower rank may get further axes of extent 1.
enum class LowerRank { IsRefused, IsPadded };

template <class Foreign>
int rankOf(const Foreign& tensor) {
  if constexpr (DLTensorLike<Foreign>) {
    return tensor.ndim;
  } else {
    return tensor->dl_tensor.ndim;
  }
}

template <class T, int Rank, int Layout, DLTensorLike Foreign>
StridedMap<T, Rank, Layout> mapOf(const Foreign& tensor, Place wanted, LowerRank lower) {
  using Element = std::remove_const_t<T>;
  checkType(NumberFormat::of<Element>(), tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes);
  checkPlace(wanted, {static_cast<int>(tensor.device.device_type), tensor.device.device_id});
  if (tensor.ndim < (lower == LowerRank::IsPadded ? 0 : Rank) || tensor.ndim > Rank)
    fail("DLPack: the tensor has rank ", tensor.ndim, lower == LowerRank::IsPadded ? ", not one up to " : ", not ",
         Rank);
  if (tensor.ndim > 0 && tensor.shape == nullptr) fail("DLPack: the tensor has no extents");
  Extents<Rank> extents = filled<Rank>(1);
  std::copy_n(tensor.shape, tensor.ndim, extents.begin());
  checkExtents("DLPack", extents);
  Extents<Rank> strides = denseStrides<RowMajor>(extents);
  if (tensor.strides != nullptr) std::copy_n(tensor.strides, tensor.ndim, strides.begin());
  if (product(extents) == 0) return {nullptr, extents, strides};
  if (tensor.data == nullptr) fail<Error>("DLPack: the tensor ", extents, " has a null pointer");
  T* data = reinterpret_cast<T*>(static_cast<char*>(tensor.data) + tensor.byte_offset);
  if (reinterpret_cast<std::uintptr_t>(data) % sizeof(RealOf<Element>) != 0)
    fail<Error>("DLPack: the tensor's address is not a multiple of ", sizeof(RealOf<Element>));
  return {data, extents, strides};
}

/// The same after checking the wrapper.
template <class T, int Rank, int Layout, DLManagedLike Managed>
StridedMap<T, Rank, Layout> mapOf(const Managed* managed, Place wanted, LowerRank lower) {
  if (managed == nullptr) fail<Error>("DLPack: the managed tensor is null");
  if constexpr (DLVersioned<Managed>) {
    if (managed->version.major != kMajorVersion)
      fail<Error>("DLPack: the tensor has major version ", managed->version.major, ", not ", kMajorVersion);
    if (!std::is_const_v<T> && (managed->flags & kReadOnly) != 0)
      fail<Error>("DLPack: the tensor is read-only; ask for const elements");
  }
  return mapOf<T, Rank, Layout>(managed->dl_tensor, wanted, lower);
}

/// What a consumer's call of the deleter destroys.
template <DLManagedLike Managed, Node N>
class Export {
 public:
  Export(N node, IndexSpan extents, IndexSpan strides, Place place) : node_(std::move(node)) {
    std::copy(extents.begin(), extents.end(), extents_.begin());
    std::copy(strides.begin(), strides.end(), strides_.begin());
    constexpr NumberFormat kFormat = NumberFormat::of<typename N::Scalar>();
    auto& tensor = managed.dl_tensor;
    tensor.data = const_cast<typename N::Scalar*>(node_.data());
    tensor.device = {static_cast<decltype(tensor.device.device_type)>(place.type), place.ordinal};
    tensor.ndim = static_cast<int>(extents.size());
    tensor.dtype = {kTypeCodes[static_cast<int>(kFormat.kind)], 8 * kFormat.bytes, 1};
    tensor.shape = extents_.data();
    tensor.strides = strides_.data();
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
    if constexpr (DLVersioned<Managed>) managed.version = {kMajorVersion, 0};
  }
  Export(const Export&) = delete;

  Managed managed{};

 private:
  N node_;
  std::array<std::int64_t, kMaxRank> extents_{};
  std::array<std::int64_t, kMaxRank> strides_{};
};

}  // namespace dlpack
}  // namespace weft::detail
