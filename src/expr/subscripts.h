// The text of an einsum, parsed at compile time or at run time.
#pragma once

#include <algorithm>
#include <string_view>

#include "../core/shape.h"

namespace weft::detail {

enum class SubscriptsError {
  None,
  Character,
  Ellipsis,
  Arrow,
  OperandCount,
  OperandRank,
  OutputRepeats,
  OutputUnknown,
  OutputEllipsis,
  TooManyIndices
};

/// Numbers the indices: those of the result first, and then the summed ones.
template <int Axes>
struct Subscripts {
  static constexpr char kUnnamed = '.';

  /// `ranks` are the operands', and add up to Axes.
  constexpr Subscripts(std::string_view text, Span<const int> ranks) {
    std::array<int, Axes> symbols{};
    const std::size_t arrow = find(text, "->", 0);
    int next = 0;
    std::size_t start = 0;
    for (const int operandRank : ranks) {
      const std::size_t end = std::min(find(text, ",", start), arrow);
      if (start > arrow) error = SubscriptsError::OperandCount;
      if (error != SubscriptsError::None) return;
      const Term term = parse(text.substr(start, end - start));
      const int unnamed = operandRank - term.letters;
      if (error == SubscriptsError::None && (term.ellipsisAt < 0 ? unnamed != 0 : unnamed < 0))
        error = SubscriptsError::OperandRank;
      if (error != SubscriptsError::None) return;
      unnamedCount_ = std::max(unnamedCount_, unnamed);
      for (int axis = 0; axis < operandRank; ++axis) ++uses_[symbols[next++] = term.symbolAt(axis, unnamed)];
      start = end + 1;
      ++operand;
    }
    if (start <= arrow) error = SubscriptsError::OperandCount;
    if (error == SubscriptsError::None) arrow == text.size() ? implyOutput() : readOutput(text.substr(arrow + 2));
    rank = count;
    for (int axis = 0; axis < Axes && error == SubscriptsError::None; ++axis) indices[axis] = numberOf(symbols[axis]);
  }

  SubscriptsError error = SubscriptsError::None;
  char culprit = 0;  ///< the character that an error is about
  int operand = 0;   ///< the operand that an error is about
  int rank = 0;
  int count = 0;
  std::array<std::uint8_t, Axes> indices{};  ///< of each axis of each operand
  std::array<char, kMaxRank> names{};

 private:
  /// A letter is its own symbol. The axes under an ellipsis count from the last, as NumPy lines them up.
  static constexpr int kFirstUnnamed = 128;

  struct Term {
    constexpr int symbolAt(int axis, int unnamed) const {
      if (ellipsisAt < 0 || axis < ellipsisAt) return names[axis];
      return axis < ellipsisAt + unnamed ? kFirstUnnamed + ellipsisAt + unnamed - 1 - axis : names[axis - unnamed];
    }

    std::array<char, kMaxRank> names{};
    int letters = 0;
    int ellipsisAt = -1;
  };

  /// The text's size if there is none. string_view::find is not a constant expression under GCC's UBSan.
  static constexpr std::size_t find(std::string_view text, std::string_view sought, std::size_t from) {
    while (from < text.size() && text.substr(from, sought.size()) != sought) ++from;
    return std::min(from, text.size());
  }

  constexpr Term parse(std::string_view text) {
    Term term;
    for (std::size_t i = 0; i < text.size() && error == SubscriptsError::None; ++i) {
      culprit = text[i];
      if ((culprit >= 'a' && culprit <= 'z') || (culprit >= 'A' && culprit <= 'Z')) {
        term.letters < kMaxRank ? void(term.names[term.letters++] = culprit)
                                : void(error = SubscriptsError::TooManyIndices);
      } else if (culprit == '.') {
        if (term.ellipsisAt >= 0 || text.substr(i, 3) != "...") error = SubscriptsError::Ellipsis;
        term.ellipsisAt = term.letters;
        i += 2;
      } else if (culprit != ' ') {
        error = culprit == '-' || culprit == '>' ? SubscriptsError::Arrow : SubscriptsError::Character;
      }
    }
    return term;
  }

  constexpr std::uint8_t numberOf(int symbol) {
    if (numbers_[symbol] == 0 && count == kMaxRank) error = SubscriptsError::TooManyIndices;
    if (numbers_[symbol] == 0 && count < kMaxRank) {
      names[count++] = symbol < kFirstUnnamed ? static_cast<char>(symbol) : kUnnamed;
      numbers_[symbol] = static_cast<std::uint8_t>(count);
    }
    return static_cast<std::uint8_t>(numbers_[symbol] - 1);
  }

  /// The ellipsis, and then the letters that appear once, in the order of their codes.
  constexpr void implyOutput() {
    for (int unnamed = unnamedCount_ - 1; unnamed >= 0; --unnamed) numberOf(kFirstUnnamed + unnamed);
    for (int letter = 0; letter < kFirstUnnamed; ++letter) {
      if (uses_[letter] == 1) numberOf(letter);
    }
  }

  constexpr void readOutput(std::string_view text) {
    const Term term = parse(text);
    if (error == SubscriptsError::None && term.ellipsisAt < 0 && unnamedCount_ > 0)
      error = SubscriptsError::OutputEllipsis;
    for (int axis = 0; axis < term.letters + unnamedCount_ && error == SubscriptsError::None; ++axis) {
      const int symbol = term.symbolAt(axis, unnamedCount_);
      culprit = static_cast<char>(symbol);
      if (uses_[symbol] == 0) error = SubscriptsError::OutputUnknown;
      if (numbers_[symbol] != 0) error = SubscriptsError::OutputRepeats;
      numberOf(symbol);
    }
  }

  int unnamedCount_ = 0;
  std::array<int, kFirstUnnamed + kMaxRank> uses_{};
  std::array<std::uint8_t, kFirstUnnamed + kMaxRank> numbers_{};  ///< one more than a symbol's number, or 0
};

}  // namespace weft::detail
