// Reads the elements that a header describes, in their own type or converted to another.
#pragma once

#include "npy_header.h"

namespace weft {

struct LoadOptions {
  bool convert = false;  ///< from any other type. Floats are rounded, and a value that the type cannot hold is an error
};

namespace detail {

/// The bytes of the elements, which are checked to be countable.
WEFT_LIBRARY Index dataBytes(const File& file, const NpyHeader& header) {
  Index bytes = header.format.bytes;
  for (const Index extent : header.extents) {
    if (productOverflows(bytes, extent))
      file.refuse("its shape, ", IndexSpan(header.extents), ", overflows the address space");
    if (extent != 0) bytes *= extent;
  }
  return std::ranges::count(header.extents, 0) != 0 ? 0 : bytes;
}

/// Checks that the input holds every element of a tensor of this type and rank, which may be `Dynamic`.
WEFT_LIBRARY void checkElements(const Input& input, const NpyHeader& header, NumberFormat format, int rank,
                                bool converts) {
  const IndexSpan extents(header.extents);
  if (!header.holdsNumbers()) input.refuse("it holds ", header.typeName().c_str(), ", not numbers");
  if (header.format != format && !converts)
    input.refuse("it holds ", header.format.name().c_str(), " ", extents, ", not ", format.name().c_str(),
                 "; {.convert = true} converts it");
  if (std::ssize(extents) > kMaxRank)
    input.refuse<ShapeError>("it has ", extents.size(), " axes, but a tensor has at most ", kMaxRank);
  if (rank != Dynamic && std::ssize(extents) != rank)
    input.refuse<ShapeError>("it holds ", extents, ", which is not of rank ", rank);
  input.expect(dataBytes(input, header), "data");
}

WEFT_LIBRARY void readAsStored(Input& input, const NpyHeader& header, void* data, Index count) {
  const Index size = count * header.format.bytes;
  input.read(data, size, "data");
  auto* bytes = static_cast<unsigned char*>(data);
  const int part = header.format.partBytes();
  for (Index i = 0; header.isSwapped && i < size; i += part) std::reverse(bytes + i, bytes + i + part);
  // NumPy takes any other byte than 0 as true, and C++ only 1.
  for (Index i = 0; header.format.kind == NumberFormat::Kind::Bool && i < size; ++i) bytes[i] = bytes[i] != 0;
}

/// Whether a conversion changes a value by no more than rounding it to a floating type.
template <class To, class From>
bool survivesConversion(const From& value) {
  if constexpr (Complex<From> && !Complex<To>) {
    return value.imag() == 0 && survivesConversion<To>(value.real());
  } else if constexpr (std::is_same_v<To, bool>) {
    return convert<double>(value) == 0 || convert<double>(value) == 1;
  } else if constexpr (std::is_integral_v<To>) {
    return holdsExactly<To>(convert<std::conditional_t<std::is_same_v<From, bool>, int, AccumulatorOf<From>>>(value));
  } else {
    return isFinite(convert<To>(value)) || !isFinite(value);
  }
}

/// False if the input holds another type than From.
template <class From, class To>
bool tryConvertFrom(Input& input, const NpyHeader& header, To* data, Index count) {
  if (header.format != NumberFormat::of<From>()) return false;
  constexpr Index kPiece = 1 << 14;
  const auto piece = std::make_unique<From[]>(kPiece);
  for (Index first = 0; first < count; first += kPiece) {
    const Index size = std::min(kPiece, count - first);
    readAsStored(input, header, piece.get(), size);
    for (Index i = 0; i < size; ++i) {
      if (!survivesConversion<To>(piece[i]))
        input.refuse(NumberFormat::of<To>().name().c_str(), " cannot hold its element ", first + i,
                     ", whose real part is ", convert<double>(piece[i]));
      data[first + i] = convert<To>(piece[i]);
    }
  }
  return true;
}

template <class T>
void readElements(Input& input, const NpyHeader& header, T* data) {
  const Index count = product(header.extents);
  if (header.format == NumberFormat::of<T>()) return readAsStored(input, header, data, count);
  const auto fromAnyOf = [&]<class... From>() { return (tryConvertFrom<From>(input, header, data, count) || ...); };
  if (!fromAnyOf.template operator()<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                                     std::uint16_t, std::uint32_t, std::uint64_t, half, bfloat16, float, double,
                                     std::complex<float>, std::complex<double>>())
    input.refuse("its type, ", header.format.name().c_str(), ", cannot be converted");
}

}  // namespace detail
}  // namespace weft
