// Values as the manual writes them: on one line, to three digits.
#pragma once

#include <gtest/gtest.h>

#include <weft/Linalg>

namespace test {

template <class Value>
std::string textOf(const Value& value) {
  std::ostringstream out;
  out.precision(3);
  if constexpr (weft::TensorLike<Value>) {
    out << value.format(weft::TensorIOFormat::Numpy());
  } else if constexpr (weft::DynamicLike<Value>) {
    return value.rank() == 1 ? textOf(value.template as<1>()) : textOf(value.template as<2>());
  } else {
    out << value;
  }
  std::string text;
  std::istringstream words(out.str());
  for (std::string word; words >> word;)
    text.append(text.empty() || text.back() == '[' || text.back() == '{' ? "" : " ").append(word);
  return text;
}

}  // namespace test
