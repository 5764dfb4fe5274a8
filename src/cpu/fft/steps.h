// Fourier transforms along one axis: which method suits the lines, and how threads share them.
#pragma once

#include <atomic>
#include <memory>

#include "../common/host.h"
#include "fftw.h"
#include "rows.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Calls `use` with the tables for a length. They take longer to prepare than to use, so many short ones are kept, and
/// one that is longer.
template <class Tables>
void withTables(Index length, FunctionRef<const Tables&> use) {
  constexpr Index kLongestShort = 1 << 14;
  constexpr Index kLongestKept = 1 << 18;
  constexpr Index kPlaces = 37;  // a prime in which the powers of two differ
  static std::atomic<Tables*> kept[kPlaces + 1];
  if (length > kLongestKept) return use(Tables(length));
  std::atomic<Tables*>& place = kept[length > kLongestShort ? kPlaces : length % kPlaces];
  std::unique_ptr<Tables> tables(place.exchange(nullptr));
  if (!tables || tables->length() != length) tables = std::make_unique<Tables>(length);
  use(*tables);
  tables.reset(place.exchange(tables.release()));
}

/// Lines that lie side by side are copied to rows together, as they share cache lines.
inline constexpr Index kRowsAtOnce = 8;

template <class R, class Row>
void transformAsRows(const Row& transform, TransformKind kind, const LineSet<R>& from, const LineSet<R>& to,
                     Index first, Index last) {
  using Z = std::complex<R>;
  const Index length = transform.length();
  // One more cache line keeps rows of a power of two from sharing the cache's sets.
  const Index pitch = roundUp(transform.room() + 1, kHostAlignment / sizeof(Z));
  const Index together = std::min({kRowsAtOnce, from.inner, last - first});
  const HostArray<Z> rows((together + 1) * pitch);
  const R sign = isInverse(kind) ? -1 : 1;  // An inverse is a forward transform between two conjugations.
  for (Index line = first, count = 0; line < last; line += count) {
    count = std::min({together, last - line, from.inner > 1 ? from.inner - line % from.inner : 1});
    const auto forEachElement = [&](const LineSet<R>& lines, const auto& visit) {
      R* start = lines.start(line);
      const auto sweep = [&](auto parts) {
        if (lines.inner == 1) {
          for (Index j = 0; j < lines.length; ++j) visit(parts, start + j * parts, rows[j]);
          return;
        }
        for (Index j = 0; j < lines.length; ++j) {
          for (Index i = 0; i < count; ++i) visit(parts, start + (j * lines.inner + i) * parts, rows[i * pitch + j]);
        }
      };
      lines.parts == 1 ? sweep(std::integral_constant<Index, 1>{}) : sweep(std::integral_constant<Index, 2>{});
    };
    forEachElement(from, [sign](auto parts, const R* element, Z& value) {
      value = Z(element[0], parts == 1 ? 0 : sign * element[1]);
    });
    for (Z* row = rows.data(); row < &rows[count * pitch]; row += pitch) {
      for (Index j = 0; kind == TransformKind::ToReal && 2 * j <= length; ++j)
        row[j == 0 ? 0 : length - j] = j == 0 || 2 * j == length ? Z(row[j].real()) : std::conj(row[j]);
      transform.run(row, &rows[together * pitch]);
    }
    forEachElement(to, [sign](auto parts, R* element, const Z& value) {
      element[0] = value.real();
      if (parts == 2) element[1] = sign * value.imag();
    });
  }
}

/// `host` has the threads, and is null for the calling one.
template <class R>
WEFT_OUTLINE void transformLines(const Transform& job, const Host* host) {
  const Index length = job.lengths[0];
  const Index lines = job.inner * job.outer;
  const auto linesAt = [&](Index address, TransformKind isRealFor) {
    return LineSet<R>{pointerAt<R>(address), job.inner, job.kind == isRealFor ? length : job.spectrumLength(),
                      job.kind == isRealFor ? 1 : 2};
  };
  const LineSet<R> from = linesAt(job.in, TransformKind::FromReal);
  const LineSet<R> to = linesAt(job.out, TransformKind::ToReal);
  const auto inGroups = [&](Index group, FunctionRef<Index, Index> run) {
    constexpr double kCyclesPerElement = 8;
    const auto runGroups = [&](Index first, Index last) { run(first * group, std::min(last * group, lines)); };
    host == nullptr
        ? run(0, lines)
        : host->parallelFor(ceilDiv(lines, group), kCyclesPerElement * static_cast<double>(group * length), runGroups);
  };
  const auto asRows = [&](const auto& transform) {
    inGroups(std::min(kRowsAtOnce, job.inner),
             [&](Index first, Index last) { transformAsRows(transform, job.kind, from, to, first, last); });
  };

  constexpr Index kLanes = Stockham<R>::kLanes;
  constexpr Index kLongestInCache = 4096;
  const bool fillsPackets = 2 * lines >= kLanes || length < 4 * kLanes * kLanes;
  const bool sharesPackets = hasSmallFactors(length) && length <= kLongestInCache && fillsPackets;
#if defined(WEFT_USE_FFTW)
  // Lines that share wide packets are faster than FFTW's estimated plans.
  if constexpr (sizeof(R) <= sizeof(double)) {
    if (!sharesPackets || sizeof(Packet<R>) < 32) return withTables<FftwRow<R>>(length, asRows);
  }
#endif
  if (!sharesPackets) return withTables<RowTransform<R>>(length, asRows);
  withTables<Stockham<R>>(length, [&](const Stockham<R>& transform) {
    inGroups(kLanes, [&](Index first, Index last) { transform.run(job.kind, from, to, first, last); });
  });
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
