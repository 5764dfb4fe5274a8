// Printing, from one source for weft and for Eigen 5.

namespace {

template <class T, int Layout, class... I>
void printInEveryFormat(std::vector<std::string>& texts, I... extents) {
  tx::Tensor<T, sizeof...(I), Layout> tensor(extents...);
  for (int i = 0; i < tensor.size(); ++i) tensor.data()[i] = T(i * 7 % 23 - 8) / T(2);
  const auto print = [&](const auto& printable) {
    std::ostringstream out;
    out << printable;
    texts.push_back(out.str());
  };
  print(tensor);
  print(tensor.dimensions());
  print(tensor.format(tx::TensorIOFormat::Numpy()));
  print(tensor.format(tx::TensorIOFormat::Native()));
  print(tensor.format(tx::TensorIOFormat({";", "|\n"}, {"<", "("}, {">", ")"}, 2, 0, "T", "!", '_')));
}

std::vector<std::string> printouts() {
  std::vector<std::string> texts;
  printInEveryFormat<float, tx::ColMajor>(texts);
  printInEveryFormat<float, tx::ColMajor>(texts, 4);
  printInEveryFormat<int, tx::RowMajor>(texts, 2, 3);
  printInEveryFormat<float, tx::ColMajor>(texts, 2, 3, 2);
  printInEveryFormat<int, tx::RowMajor>(texts, 2, 2, 1, 3);
  return texts;
}

}  // namespace
