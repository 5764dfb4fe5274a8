// Fourier transforms of several lines at once, one in each lane of a packet, by Stockham's self-sorting method.
#pragma once

#include <complex>
#include <numbers>

#include "../../core/transform.h"
#include "../common/packets.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// A radix costs its size for each element, so a length with a larger prime factor becomes a convolution.
inline constexpr Index kLargestRadix = 127;

inline bool hasSmallFactors(Index length) {
  for (Index factor = 2; factor <= kLargestRadix && length > kLargestRadix; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length <= kLargestRadix;
}

/// exp(-2 pi i k / n), exact on the axes.
template <class R>
auto rootOfUnity(Index k, Index n) {
  using Wide = std::common_type_t<R, double>;
  const Index quarters = (8 * k + n) / (2 * n);
  const Wide angle = std::numbers::pi_v<Wide> / 2 * static_cast<Wide>(4 * k - quarters * n) / static_cast<Wide>(n);
  std::complex<Wide> root(std::cos(angle), 0 - std::sin(angle));
  for (Index turn = 0; turn < quarters; ++turn) root = {root.imag(), 0 - root.real()};
  return root;
}

/// The lines along the middle axis of dense memory. A complex element counts as two parts.
template <class R>
struct LineSet {
  R* start(Index line) const { return data + (line % inner + line / inner * inner * length) * parts; }
  Index step() const { return inner * parts; }

  R* data;
  Index inner;
  Index length;
  Index parts;
};

template <class R>
class Stockham {
  using P = Packet<R>;

 public:
  static constexpr Index kLanes = kPacketSize<R>;

  explicit Stockham(Index length) : length_(length), roots_(length) {
    for (Index k = 0; k < length; ++k) roots_[k] = std::complex<R>(rootOfUnity<R>(k, length));
  }

  Index length() const { return length_; }

  WEFT_OUTLINE void run(TransformKind kind, const LineSet<R>& from, const LineSet<R>& to, Index first,
                        Index last) const {
    Scratch<R> scratch(2 * kPair * length_);
    for (Index line = first; line < last; line += kLanes) {
      const Index count = std::min(kLanes, last - line);
      R* values = scratch.data();
      if (count < kLanes || from.parts == 1) std::fill_n(values, kPair * length_, R(0));
      exchange<true>(from, line, count, values);
      if (kind == TransformKind::ToReal) mirror(values);
      exchange<false>(to, line, count, transform(values, values + kPair * length_, isInverse(kind)));
    }
  }

 private:
  /// An element of all the lines is a packet of real parts, and then one of imaginary parts.
  static constexpr Index kPair = 2 * kLanes;

  struct Value {
    WEFT_HOT Value operator+(const Value& other) const {
      return {eigen::padd(re, other.re), eigen::padd(im, other.im)};
    }
    WEFT_HOT Value operator-(const Value& other) const {
      return {eigen::psub(re, other.re), eigen::psub(im, other.im)};
    }
    WEFT_HOT Value plusIBy(const Value& other) const { return {eigen::psub(re, other.im), eigen::padd(im, other.re)}; }
    WEFT_HOT Value minusIBy(const Value& other) const { return {eigen::padd(re, other.im), eigen::psub(im, other.re)}; }
    WEFT_HOT Value plusScaled(const Value& other, R factor) const {
      return {eigen::pmadd(other.re, eigen::pset1<P>(factor), re), eigen::pmadd(other.im, eigen::pset1<P>(factor), im)};
    }
    WEFT_HOT Value times(const std::complex<R>& root) const {
      const P cosine = eigen::pset1<P>(root.real());
      const P sine = eigen::pset1<P>(root.imag());
      return {eigen::psub(eigen::pmul(re, cosine), eigen::pmul(im, sine)),
              eigen::pmadd(re, sine, eigen::pmul(im, cosine))};
    }
    P re;
    P im;
  };

  /// An inverse transform is a forward one with the parts of each number exchanged.
  struct Values {
    WEFT_HOT Value operator[](Index i) const {
      return {eigen::ploadu<P>(re + i * kPair), eigen::ploadu<P>(im + i * kPair)};
    }
    WEFT_HOT void set(Index i, const Value& value) const {
      eigen::pstoreu(re + i * kPair, value.re);
      eigen::pstoreu(im + i * kPair, value.im);
    }
    R* re;
    R* im;
  };

  /// Copies lines to the packets, or back.
  template <bool Gathers>
  WEFT_AS_WIDE_AS_PACKETS static void exchange(const LineSet<R>& lines, Index first, Index count, R* values) {
    const auto move = [](R& inLine, R& inPacket) { Gathers ? inPacket = inLine : inLine = inPacket; };
    const Index step = lines.step();
    if (count == kLanes && first % lines.inner + kLanes <= lines.inner) {
      R* start = lines.start(first);
      for (Index j = 0; j < lines.length; ++j) {
        R* __restrict element = start + j * step;
        R* __restrict pair = values + j * kPair;
        if (lines.parts == 1) {
          Gathers ? eigen::pstoreu(pair, eigen::ploadu<P>(element)) : eigen::pstoreu(element, eigen::ploadu<P>(pair));
          continue;
        }
        R numbers[kPair];
        if constexpr (Gathers) std::memcpy(numbers, element, sizeof(numbers));
        WEFT_VECTORISE_HOST
        for (Index lane = 0; lane < kLanes; ++lane) {
          move(numbers[2 * lane], pair[lane]);
          move(numbers[2 * lane + 1], pair[kLanes + lane]);
        }
        if constexpr (!Gathers) std::memcpy(element, numbers, sizeof(numbers));
      }
      return;
    }
    Index done = 0;
    if constexpr (kLanes > 1) {
      if (count == kLanes && lines.inner == 1) done = transposeSquares<Gathers>(lines, first, values);
    }
    for (Index lane = 0; lane < count && done < lines.length; ++lane) {
      R* start = lines.start(first + lane);
      for (Index j = done; j < lines.length; ++j) {
        move(start[j * step], values[j * kPair + lane]);
        if (lines.parts == 2) move(start[j * step + 1], values[j * kPair + kLanes + lane]);
      }
    }
  }

  /// The same for contiguous lines, as far as they have whole packets. Returns the number of elements.
  template <bool Gathers>
  static Index transposeSquares(const LineSet<R>& lines, Index first, R* values) {
    const Index numbers = lines.length * lines.parts;
    const Index pitch = kPair / lines.parts;
    R* start = lines.start(first);
    for (Index done = 0; done + kLanes <= numbers; done += kLanes) {
      const auto inLine = [&](Index i) { return start + i * numbers + done; };
      const auto inPackets = [&](Index i) { return values + (done + i) * pitch; };
      eigen::PacketBlock<P, kLanes> square;
      WEFT_UNROLL_HOST
      for (Index i = 0; i < kLanes; ++i) square.packet[i] = eigen::ploadu<P>(Gathers ? inLine(i) : inPackets(i));
      eigen::ptranspose(square);
      WEFT_UNROLL_HOST
      for (Index i = 0; i < kLanes; ++i) eigen::pstoreu(Gathers ? inPackets(i) : inLine(i), square.packet[i]);
    }
    return numbers / kLanes * kLanes / lines.parts;
  }

  /// Completes half a spectrum. The frequencies that are their own opposites lose their imaginary parts.
  void mirror(R* values) const {
    const Values all{values, values + kLanes};
    for (Index j = 0; 2 * j <= length_; ++j) {
      const bool isOwnOpposite = j == 0 || 2 * j == length_;
      all.set(j == 0 ? 0 : length_ - j, {all[j].re, isOwnOpposite ? eigen::pset1<P>(0) : eigen::pnegate(all[j].im)});
    }
  }

  /// Returns the one of the two buffers that holds the result.
  R* transform(R* values, R* spare, bool inverts) const {
    const Index real = inverts ? kLanes : 0;
    for (Index done = 1, radix = 4; done < length_; done *= radix, std::swap(values, spare)) {
      while (length_ / done % radix != 0) radix = radix == 4 ? 2 : radix == 2 ? 3 : radix + 2;
      const Values from{values + real, values + kLanes - real};
      const Values to{spare + real, spare + kLanes - real};
      if (radix == 4) {
        pass(std::integral_constant<Index, 4>{}, done, from, to);
      } else if (radix == 2) {
        pass(std::integral_constant<Index, 2>{}, done, from, to);
      } else if (radix == 3) {
        pass(std::integral_constant<Index, 3>{}, done, from, to);
      } else {
        pass(radix, done, from, to);
      }
    }
    return values;
  }

  /// Splits each of `done` interleaved transforms into `radix` shorter ones.
  template <class Radix>
  void pass(Radix radix, Index done, const Values from, const Values to) const {
    const Index gap = length_ / radix;
    const std::complex<R>* roots = roots_.data();
    for (Index group = 0; group < gap; group += done) {
      for (Index i = group; i < group + done; ++i) {
        const auto put = [&](Index t, const Value& value) {
          to.set(i + group * (radix - 1) + t * done, group == 0 || t == 0 ? value : value.times(roots[group * t]));
        };
        if constexpr (std::is_same_v<Radix, std::integral_constant<Index, 2>>) {
          const Value a = from[i];
          const Value b = from[i + gap];
          put(0, a + b);
          put(1, a - b);
        } else if constexpr (std::is_same_v<Radix, std::integral_constant<Index, 4>>) {
          const Value evenSum = from[i] + from[i + 2 * gap];
          const Value evenDifference = from[i] - from[i + 2 * gap];
          const Value oddSum = from[i + gap] + from[i + 3 * gap];
          const Value oddDifference = from[i + gap] - from[i + 3 * gap];
          put(0, evenSum + oddSum);
          put(1, evenDifference.minusIBy(oddDifference));
          put(2, evenSum - oddSum);
          put(3, evenDifference.plusIBy(oddDifference));
        } else {
          oddButterfly(radix, gap, {from.re + i * kPair, from.im + i * kPair}, roots, put);
        }
      }
    }
  }

  /// Opposite terms share their cosines and sines, so they are first replaced by their sum and their difference.
  template <class Radix, class Put>
  WEFT_HOT static void oddButterfly(Radix radix, Index gap, const Values terms, const std::complex<R>* roots,
                                    const Put& put) {
    Value total = terms[0];
    for (Index r = 1; 2 * r < radix; ++r) {
      const Value a = terms[r * gap];
      const Value b = terms[(radix - r) * gap];
      terms.set(r * gap, a + b);
      terms.set((radix - r) * gap, a - b);
      total = total + (a + b);
    }
    put(0, total);
    for (Index t = 1; 2 * t < radix; ++t) {
      Value cosines = terms[0];
      Value sines{eigen::pset1<P>(0), eigen::pset1<P>(0)};
      for (Index r = 1, turn = t; 2 * r < radix; ++r, turn += turn + t < radix ? t : t - radix) {
        cosines = cosines.plusScaled(terms[r * gap], roots[turn * gap].real());
        sines = sines.plusScaled(terms[(radix - r) * gap], roots[turn * gap].imag());
      }
      put(t, cosines.plusIBy(sines));
      put(radix - t, cosines.minusIBy(sines));
    }
  }

  Index length_;
  HostArray<std::complex<R>> roots_;
};

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
