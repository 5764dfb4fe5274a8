// Printing, in Eigen's formats.
#pragma once

#include <sstream>
#include <vector>

#include "../ops/evaluate.h"

namespace weft {

using Eigen::DontAlignCols;
using Eigen::FullPrecision;
using Eigen::StreamPrecision;

/// Entry 0 of each list is for elements, entry 1 for the last axis, and so on outwards. The last entry repeats.
struct TensorIOFormat {
  enum class Style { Plain, Numpy, Native, Legacy };

  TensorIOFormat(std::vector<std::string> separators, std::vector<std::string> prefixes,
                 std::vector<std::string> suffixes, int digits = StreamPrecision, int options = 0,
                 std::string opening = "", std::string closing = "", char filler = ' ')
      : separator(std::move(separators)),
        prefix(std::move(prefixes)),
        suffix(std::move(suffixes)),
        tenPrefix(std::move(opening)),
        tenSuffix(std::move(closing)),
        precision(digits),
        flags(options),
        fill(filler) {}

  explicit TensorIOFormat(int digits = StreamPrecision, int options = 0, std::string opening = "",
                          std::string closing = "", char filler = ' ')
      : TensorIOFormat({", ", "\n"}, {"", "["}, {"", "]"}, digits, options, std::move(opening), std::move(closing),
                       filler) {}

  static TensorIOFormat Plain() { return {{" ", "\n", "\n", ""}, {""}, {""}}; }
  static TensorIOFormat Numpy() {
    return TensorIOFormat({" ", "\n"}, {"", "["}, {"", "]"}, StreamPrecision, 0, "[", "]").in(Style::Numpy);
  }
  static TensorIOFormat Native() {
    return TensorIOFormat({", ", ",\n", "\n"}, {"", "{"}, {"", "}"}, StreamPrecision, 0, "{", "}").in(Style::Native);
  }
  /// A matrix with the first axis as its rows.
  static TensorIOFormat Legacy() { return Plain().in(Style::Legacy); }

  std::vector<std::string> separator;
  std::vector<std::string> prefix;
  std::vector<std::string> suffix;
  std::string tenPrefix;
  std::string tenSuffix;
  int precision;
  int flags;
  char fill;
  Style style = Style::Plain;

 private:
  TensorIOFormat in(Style given) && {
    style = given;
    return std::move(*this);
  }
};

namespace detail {

/// Lays out texts, given with the last axis fastest.
inline void printTexts(std::ostream& out, const std::vector<std::string>& texts, IndexSpan extents,
                       const TensorIOFormat& format) {
  const auto entry = [](const std::vector<std::string>& list, std::size_t level) {
    return list.empty() ? std::string() : list[std::min(level, list.size() - 1)];
  };
  const bool aligns = (format.flags & DontAlignCols) == 0;
  std::size_t width = 0;
  for (const std::string& text : texts) width = aligns ? std::max(width, text.size()) : 0;
  // The number of inner levels that begin at an element.
  const auto levelsAt = [&extents](std::size_t place) {
    std::size_t levels = 0;
    for (; levels + 1 < extents.size() && place % extents[extents.size() - 1 - levels] == 0; ++levels) {
      place /= extents[extents.size() - 1 - levels];
    }
    return levels;
  };

  out << format.tenPrefix;
  if (extents.empty()) out << texts[0];
  for (std::size_t place = 0; place < texts.size() && !extents.empty(); ++place) {
    const std::size_t opened = levelsAt(place);
    if (place != 0 && opened == 0) out << entry(format.separator, 0);
    if (place != 0 && opened != 0) {
      for (std::size_t level = 1; level <= opened; ++level) out << entry(format.separator, level);
      std::size_t indent = format.tenPrefix.size();
      for (std::size_t level = opened + 1; level < extents.size(); ++level)
        indent += entry(format.prefix, level).size();
      if (aligns) out << std::string(indent, ' ');
    }
    for (std::size_t level = opened + 1; level-- > 0;) out << entry(format.prefix, level);
    out << std::string(width - std::min(width, texts[place].size()), format.fill) << texts[place];
    for (std::size_t level = 0; level <= levelsAt(place + 1); ++level) out << entry(format.suffix, level);
  }
  out << format.tenSuffix;
}

template <class T>
std::string textOf(const std::ostream& like, const T& value, const TensorIOFormat& format) {
  std::ostringstream out;
  out.copyfmt(like);
  out.width(0);
  if constexpr (RealFloat<RealOf<T>>) {
    if (format.precision == FullPrecision) out.precision(std::numeric_limits<RealOf<T>>::max_digits10);
  }
  if (format.precision > 0) out.precision(format.precision);
  if constexpr (Complex<T>) {
    if (format.style == TensorIOFormat::Style::Numpy) {
      out << value.real() << std::showpos << value.imag() << 'j';
    } else if (format.style == TensorIOFormat::Style::Native) {
      out << '{' << value.real() << ", " << value.imag() << '}';
    } else {
      out << value;
    }
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 1 && !std::is_same_v<T, bool>) {
    out << int{value};
  } else {
    out << value;
  }
  return out.str();
}

template <class T, int Rank, int Layout, class IndexType>
void print(std::ostream& out, const Tensor<T, Rank, Layout, IndexType>& tensor, const TensorIOFormat& format) {
  const Extents<Rank> extents = toIndices(tensor.dimensions());
  std::vector<std::string> texts;
  if constexpr (Rank > 0) {
    if (format.style == TensorIOFormat::Style::Legacy && tensor.size() != 0) {
      const Extents<2> matrix{extents[0], tensor.size() / extents[0]};
      for (Index i = 0; i < tensor.size(); ++i) {
        texts.push_back(textOf(out, tensor(flatten<Layout>(unflatten<RowMajor>(i, matrix), matrix)), format));
      }
      return printTexts(out, texts, matrix, format);
    }
  }
  for (Index i = 0; i < tensor.size(); ++i)
    texts.push_back(textOf(out, tensor(unflatten<RowMajor>(i, extents)), format));
  printTexts(out, texts, extents, format);
}

template <class Derived, class Format>
class Formatted {
 public:
  Formatted(const Derived& tensor, Format format) : tensor_(tensor), format_(std::move(format)) {}

  friend WEFT_INLINE std::ostream& operator<<(std::ostream& out, const Formatted& self) {
    if constexpr (NodeOf<const Derived&>::kOnGpu) {
      detail::print(out, weft::evaluate(self.tensor_).toHost(), self.format_);
    } else {
      detail::print(out, weft::evaluate(self.tensor_), self.format_);
    }
    return out;
  }

 private:
  const Derived& tensor_;
  Format format_;
};

}  // namespace detail

template <class Derived>
WEFT_INLINE std::ostream& operator<<(std::ostream& out, const TensorBase<Derived, ReadOnlyAccessors>& tensor) {
  return out << tensor.format(TensorIOFormat::Plain());
}

}  // namespace weft
