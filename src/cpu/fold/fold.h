// Reduces one strip, by packets along whichever axis is contiguous.
#pragma once

#include "../../functor/reducers.h"
#include "strip.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class Operation, class P>
WEFT_HOT auto foldLanes(const Operation& operation, const P& packet) {
  typename eigen::unpacket_traits<P>::type lanes[kLanesOf<P>];
  eigen::pstoreu(lanes, packet);
  for (int i = 1; i < kLanesOf<P>; ++i) lanes[0] = operation(lanes[0], lanes[i]);
  return lanes[0];
}

template <class T, class P>
WEFT_HOT T foldLanes(const Add<T>&, const P& packet) {
  return eigen::predux(packet);
}

template <bool IsMax, int NanMode, class P>
WEFT_HOT int foldLanes(const Extremum<int, IsMax, NanMode>&, const P& packet) {
  return IsMax ? eigen::predux_max(packet) : eigen::predux_min(packet);
}

template <std::floating_point T, bool IsMax, class P>
WEFT_HOT T foldLanes(const Extremum<T, IsMax, PropagateFast>&, const P& packet) {
  const T magnitudes = eigen::predux(eigen::pabs(packet));  // NaN only if a lane is
  return isNan(magnitudes) ? magnitudes : IsMax ? eigen::predux_max(packet) : eigen::predux_min(packet);
}

template <class F>
inline constexpr bool kIsFloatExtremum = false;
template <std::floating_point T, bool IsMax, int NanMode>
inline constexpr bool kIsFloatExtremum<Extremum<T, IsMax, NanMode>> = true;

template <class T>
struct RunInMemory {
  static constexpr bool kHasPackets = true;
  static constexpr bool kIsMemory = true;

  WEFT_HOT const T& operator[](Index i) const { return values[i]; }
  WEFT_HOT auto packetAt(Index i) const { return eigen::ploadu<Packet<T>>(values + i); }
  WEFT_HOT void skip(Index count) { values += count; }

  const T* values;
};

/// A tree's values along a dense row.
template <class Tree>
struct RunOfTree {
  static constexpr bool kHasPackets = cpu::kHasPackets<Tree>;
  static constexpr bool kIsMemory = false;

  WEFT_HOT auto operator[](Index i) const { return scalarAt<true>(tree, row, i); }
  WEFT_HOT auto packetAt(Index i) const { return cpu::packetAt(tree, row, i); }

  WEFT_HOT void skip(Index count) {
    for (int slot = 1; slot < Tree::kOperands; ++slot) row.addresses[slot] += count * row.strides[slot];
  }

  Tree tree;
  Row<Tree::kOperands> row;
};

template <class Reducer>
class Folder {
  using Input = typename Reducer::Input;
  using Total = typename Reducer::Accumulator;
  static constexpr Index kLanes = kPacketSize<Total>;
  static constexpr int kAtOnce = 4;
  static constexpr bool kHasTerm = requires { typename Reducer::Term; };
  static constexpr Index kChainedRun = kChain * kAtOnce * kLanes;

 public:
  /// The longest run whose totals stay within their chain.
  static constexpr Index kLongestRun = kChain * (FoldsPackets<Reducer> ? kChainedRun : kChain);

  /// Adds a line of the block to each total.
  static void along(const Reducer& reducer, Total* totals, Index width, const Block<Input>& block) {
    for (Index i = 0; i < width; ++i)
      addRun(reducer, totals[i], RunInMemory<Input>{block.values + i * block.pitch}, block.count);
  }

  /// Adds an element of each line to each total. Values are inputs, or else totals.
  template <bool Merges, class Value>
  static void across(const Reducer& reducer, Total* totals, Index width, const Block<Value>& block) {
    // Lines that are far apart are streams of their own, and the prefetcher follows only a few.
    constexpr Index kStreams = 8;
    const Index together = width * Index{sizeof(Value)} > kAtOnce * kCacheLine ? kStreams : block.count;
    for (Index line = 0; line < block.count; line += together) {
      const Block<Value> part{block.values + line * block.pitch, block.pitch, std::min(together, block.count - line)};
      Index done = 0;
      if constexpr (FoldsPackets<Reducer, Value>) {
        if (width >= kLanes) {
          // The last packet overlaps the one before it, and starts from the same totals.
          Lanes<Total, kLanes> last;
          eigen::pstoreu(last.at, loadAs<Total>(totals + width - kLanes));
          for (; done + kAtOnce * kLanes <= width; done += kAtOnce * kLanes)
            addColumns<Merges, kAtOnce>(totals + done, part, done);
          for (; done + kLanes <= width; done += kLanes) addColumns<Merges, 1>(totals + done, part, done);
          if (done == width) continue;
          addColumns<Merges, 1>(last.at, part, width - kLanes);
          eigen::pstoreu(totals + width - kLanes, loadAs<Total>(last.at));
          continue;
        }
      }
      for (Index row = 0; row < part.count && done < width; ++row) {
        const Value* values = part.values + row * part.pitch;
        for (Index i = done; i < width; ++i) {
          if constexpr (Merges) {
            reducer.merge(totals[i], values[i]);
          } else {
            reducer.add(totals[i], values[i]);
          }
        }
      }
    }
  }

  static void add(const Reducer& reducer, Total* totals, Index width, const Block<Input>& block) {
    across<false>(reducer, totals, width, block);
  }
  static void merge(const Reducer& reducer, Total* totals, const Total* others, Index width) {
    across<!std::is_same_v<Input, Total> || !FoldsPackets<Reducer> || kHasTerm, Total>(reducer, totals, width,
                                                                                       {others, 0, 1});
  }

  /// Adds up to `kLongestRun` values, which a `Run` gives as `RunInMemory` does.
  template <class Run>
  WEFT_HOT static void addRun(const Reducer& reducer, Total& total, const Run& run, Index count) {
    Index i = 0;
    if constexpr (FoldsPackets<Reducer> && Run::kHasPackets) {
      if (count >= kLanes) {
        if constexpr (kIsFloatExtremum<typename Reducer::Operation> && Run::kIsMemory && !WEFT_FINITE_MATH) {
          if (tryExtreme(typename Reducer::Operation{}, total, run, count)) return;
        }
        const Index whole = count - count % kLanes;
        Packet<Total> sum = eigen::pset1<Packet<Total>>(reducer.start());
        for (; i < whole; i += kChainedRun)
          sum = combine(sum, foldChain(reducer, run, i, std::min(whole, i + kChainedRun)));
        reducer.merge(total, foldLanes(typename Reducer::Operation{}, sum));
        i = whole;
      }
    } else if constexpr (Run::kIsMemory && (std::is_same_v<Reducer, All> || std::is_same_v<Reducer, Any>)) {
      const bool decides = !reducer.start();
      if (std::memchr(run.values, int{decides}, count) != nullptr) total = decides;
      return;
    }
    if constexpr (Reducer::kMergeable) {
      while (i < count) {
        Total chain = reducer.start();
        for (const Index end = std::min(count, i + kChain); i < end; ++i) {
          reducer.add(chain, run[i]);
          if constexpr (FoldsPackets<Reducer>) keepScalar(i);
        }
        reducer.merge(total, chain);
      }
    } else {
      for (; i < count; ++i) reducer.add(total, run[i]);
    }
  }

 private:
  template <class P>
  WEFT_HOT static P combine(const P& a, const P& b) {
    return typename Reducer::Operation{}.packetOp(a, b);
  }

  template <bool Merges = false, class Value>
  WEFT_HOT static auto termsAt(const Value* values) {
    if constexpr (kHasTerm && !Merges) {
      return typename Reducer::Term{}.packetOp(loadAs<Total>(values));
    } else {
      return loadAs<Total>(values);
    }
  }

  template <class Run>
  WEFT_HOT static auto termsAt(const Run& run, Index i) {
    const auto values = convertPacket<Total, Input>(run.packetAt(i));
    if constexpr (kHasTerm) {
      return typename Reducer::Term{}.packetOp(values);
    } else {
      return values;
    }
  }

  /// Of a whole number of packets.
  template <class Run>
  WEFT_HOT static auto foldChain(const Reducer& reducer, const Run& run, Index i, Index end) {
    Packet<Total> sum = eigen::pset1<Packet<Total>>(reducer.start());
    if (i + kAtOnce * kLanes <= end) {
      Packet<Total> second = sum;
      Packet<Total> third = sum;
      Packet<Total> fourth = sum;
      for (; i + kAtOnce * kLanes <= end; i += kAtOnce * kLanes) {
        sum = combine(sum, termsAt(run, i));
        second = combine(second, termsAt(run, i + kLanes));
        third = combine(third, termsAt(run, i + 2 * kLanes));
        fourth = combine(fourth, termsAt(run, i + 3 * kLanes));
      }
      sum = combine(combine(sum, second), combine(third, fourth));
    }
    for (; i < end; i += kLanes) sum = combine(sum, termsAt(run, i));
    return sum;
  }

  /// The plain maximum or minimum of packets, beside a sum that shows whether NaN may be among them. False if so.
  template <bool IsMax, int NanMode, class Run>
  WEFT_HOT static bool tryExtreme(Extremum<Total, IsMax, NanMode> better, Total& total, const Run& run, Index count) {
    using P = Packet<Total>;
    const auto best = [](const P& a, const P& b) { return IsMax ? eigen::pmax(a, b) : eigen::pmin(a, b); };
    P first = termsAt(run, count - kLanes);
    P second = first;
    P sum = first;
    P otherSum = first;
    Index i = 0;
    for (; i + kAtOnce * kLanes < count; i += kAtOnce * kLanes) {
      const P a = termsAt(run, i);
      const P b = termsAt(run, i + kLanes);
      const P c = termsAt(run, i + 2 * kLanes);
      const P d = termsAt(run, i + 3 * kLanes);
      first = best(first, best(a, b));
      second = best(second, best(c, d));
      sum = eigen::padd(sum, eigen::padd(a, b));
      otherSum = eigen::padd(otherSum, eigen::padd(c, d));
    }
    for (; i + kLanes < count; i += kLanes) {
      first = best(first, termsAt(run, i));
      sum = eigen::padd(sum, termsAt(run, i));
    }
    sum = eigen::padd(sum, otherSum);
    if (eigen::predux_any(eigen::pcmp_lt_or_nan(sum, sum))) return false;
    total = better(total, IsMax ? eigen::predux_max(best(first, second)) : eigen::predux_min(best(first, second)));
    return true;
  }

  template <bool Merges, int Packets, class Value>
  WEFT_HOT static void addColumns(Total* totals, const Block<Value>& block, Index first) {
    Packet<Total> sums[Packets];
    WEFT_UNROLL_HOST
    for (int j = 0; j < Packets; ++j) sums[j] = loadAs<Total>(totals + j * kLanes);
    const Value* values = block.values + first;
    for (Index row = 0; row < block.count; ++row, values += block.pitch) {
      WEFT_UNROLL_HOST
      for (int j = 0; j < Packets; ++j) sums[j] = combine(sums[j], termsAt<Merges>(values + j * kLanes));
    }
    WEFT_UNROLL_HOST
    for (int j = 0; j < Packets; ++j) storeFrom<Total>(totals + j * kLanes, sums[j]);
  }
};

/// Totals that have had a chain of terms are carried into those of the next level, like the digits of a counter.
template <class Reducer>
class Carries {
  using Total = typename Reducer::Accumulator;

 public:
  Carries(const Reducer& reducer, Index width) : reducer_(reducer), width_(width) {}

  void carry(Total* totals) {
    for (Index level = 0;; totals = &levels_[level++ * width_]) {
      if (level == counts_.size()) {
        const Index place = level == 0 ? 0 : totals - levels_.data();
        counts_.push(0);
        levels_.resize(levels_.size() + width_, reducer_.start());
        if (level != 0) totals = &levels_[place];
      }
      Folder<Reducer>::merge(reducer_, &levels_[level * width_], totals, width_);
      std::fill_n(totals, width_, reducer_.start());
      if (++counts_[level] % kChain != 0) return;
    }
  }

  void addTo(Total* totals) const {
    for (Index level = 0; level < counts_.size(); ++level)
      Folder<Reducer>::merge(reducer_, totals, &levels_[level * width_], width_);
  }

 private:
  const Reducer& reducer_;
  Index width_;
  PerSlot counts_;
  Totals<Reducer> levels_;
};

/// Adds up the blocks of one strip.
template <class Reducer>
class StripFold {
  using Fold = Folder<Reducer>;

 public:
  WEFT_HOT StripFold(const Reducer& reducer, const Strip& strip, Index count, Totals<Reducer>& totals)
      : reducer_(reducer),
        strip_(strip),
        copies_(copiesFor(strip, count)),
        totals_(totals),
        carries_(reducer, strip.width * copies_) {
    totals.shrink(0);
    totals.resize(strip.width * copies_, reducer.start());
  }

  Index longestBlock() const { return strip_.isAlong ? Fold::kLongestRun : kChain * copies_; }

  WEFT_HOT void add(const Block<typename Reducer::Input>& block, bool hasMore) {
    const Index width = strip_.width;
    auto* totals = totals_.data();
    if (strip_.isAlong) {
      Fold::along(reducer_, totals, width, block);
      ++terms_;
    } else if (block.pitch == width) {
      const Index whole = block.count / copies_;
      Fold::add(reducer_, totals, width * copies_, {block.values, width * copies_, whole});
      Fold::add(reducer_, totals, block.count % copies_ * width, {block.values + whole * copies_ * width, 0, 1});
      terms_ += ceilDiv(block.count, copies_);
    } else {
      for (Index line = 0; line < block.count; line += kChain) {
        Fold::add(reducer_, totals + line / kChain * width, width,
                  {block.values + line * block.pitch, block.pitch, std::min(kChain, block.count - line)});
      }
      terms_ += std::min(kChain, block.count);
    }
    if constexpr (Reducer::kMergeable) {
      if (terms_ < kChain || !hasMore) return;
      carries_.carry(totals);
      terms_ = 0;
    }
  }

  WEFT_HOT void finish() {
    if constexpr (Reducer::kMergeable) {
      carries_.addTo(totals_.data());
      for (Index half = copies_ / 2; half > 0; half /= 2)
        Fold::merge(reducer_, totals_.data(), &totals_[half * strip_.width], half * strip_.width);
    }
  }

 private:
  /// A narrow strip has several totals for each result, so that the additions fill packets.
  static Index copiesFor(const Strip& strip, Index count) {
    constexpr Index kFewLanes = 64;
    const Index width = strip.width;
    Index copies = 1;
    if (FoldsPackets<Reducer> && !strip.isAlong && width < kFewLanes) {
      while (8 * copies <= count && (width * copies < kFewLanes || width * copies % kPacketSize<float> != 0))
        copies *= 2;
    }
    return copies;
  }

  const Reducer& reducer_;
  const Strip& strip_;
  Index copies_;
  Totals<Reducer>& totals_;
  Carries<Reducer> carries_;
  Index terms_ = 0;
};

/// Makes `totals` those of the strip's results over the folded indices [first, last).
template <class Reducer>
void foldStrip(const Reducer& reducer, const ErasedTree& source, const Strip& strip, Index first, Index last,
               Totals<Reducer>& totals) {
  StripFold<Reducer> fold(reducer, strip, last - first, totals);
  for (ReaderOf<typename Reducer::Input> reader(source, strip, first, last); reader.hasMore();) {
    const auto block = reader.read(fold.longestBlock());
    fold.add(block, reader.hasMore());
  }
  fold.finish();
}

/// The first of some values that is `wanted`, which may be NaN. One of them is.
template <class T>
Index placeOf(T wanted, const T* values, Index stride, Index count) {
  Index i = 0;
  if constexpr ((std::is_floating_point_v<T> || std::is_same_v<T, int>) && kPacketSize<T> > 1) {
    const auto packet = eigen::pset1<Packet<T>>(wanted);
    const Index end = stride == 1 && !isNan(wanted) ? count - kPacketSize<T> : 0;
    while (i < end && !eigen::predux_any(eigen::pcmp_eq(loadAs<T>(values + i), packet))) i += kPacketSize<T>;
  }
  while (i + 1 < count && values[i * stride] != wanted && !isNan(values[i * stride])) ++i;
  return i;
}

/// argmax and argmin of a source that has only the values. Their positions are operand `positionSlot`.
template <class IndexType, class T, bool IsMax>
struct BestOfValues : BestIndex<IndexType, T, IsMax> {
  int positionSlot;
};

/// Finds each block's best value by packets, and looks for its place only if it is the best so far.
template <class IndexType, class T, bool IsMax>
void foldStrip(const BestOfValues<IndexType, T, IsMax>& reducer, const ErasedTree& source, const Strip& strip,
               Index first, Index last, Totals<BestOfValues<IndexType, T, IsMax>>& totals) {
  using Extremes = Extreme<T, IsMax, PropagateFast>;
  constexpr Index kSearchedRun = 256;
  constexpr Index kSearchedLines = 32;
  const Index step = strip.nest.folded.stride(0, reducer.positionSlot);
  const Index stepAcross = strip.nest.kept.stride(0, reducer.positionSlot);
  totals.shrink(0);
  totals.resize(strip.width, reducer.start());
  Totals<Extremes> extremes(strip.width);
  for (ReaderOf<T> reader(source, strip, first, last); reader.hasMore();) {
    const Block<T> block = reader.read(strip.isAlong ? kSearchedRun : kSearchedLines);
    const Index start = reader.addresses()[reducer.positionSlot];
    std::fill(extremes.begin(), extremes.end(), Extremes{}.start());
    (strip.isAlong ? Folder<Extremes>::along : Folder<Extremes>::add)({}, extremes.data(), strip.width, block);
    for (Index i = 0; i < strip.width; ++i) {
      const T best = extremes[i];
      const Index position = start + i * stepAcross;
      if (IsMax ? best < totals[i].second : totals[i].second < best) continue;
      if (best == totals[i].second && position > totals[i].first) continue;
      const Index place = strip.isAlong ? placeOf(best, block.values + i * block.pitch, 1, block.count)
                                        : placeOf(best, block.values + i, block.pitch, block.count);
      reducer.merge(totals[i], {static_cast<IndexType>(position + place * step), best});
    }
  }
}

/// A reducer and the source that it reads.
template <class Reducer>
struct Folding {
  Reducer reducer;
  ErasedTree source;
};

template <class Reducer, class Tree>
Folding<Reducer> foldingOf(const Reducer& reducer, const Tree& tree) {
  return {reducer, ErasedTree(tree)};
}

template <class IndexType, Number T, bool IsMax, int Slot, class Values>
Folding<BestOfValues<IndexType, T, IsMax>> foldingOf(
    const BestIndex<IndexType, T, IsMax>&,
    const Apply<Pair<IndexType, T>, MakePair<IndexType>, Position<Slot, false>, Values>& pairs) {
  return {{{}, Slot}, ErasedTree(item<1>(pairs.args))};
}

template <class Reducer>
void finishStrip(const Reducer& reducer, const typename Reducer::Accumulator* totals, Index width, Index terms,
                 Index destination, Index stride) {
  for (Index i = 0; i < width; ++i)
    *pointerAt<typename Reducer::Output>(destination + i * stride) = reducer.finish(totals[i], terms);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
