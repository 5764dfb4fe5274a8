#include "problem.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

bool has(const std::string& letters, char letter) { return letters.find(letter) != std::string::npos; }

std::string without(std::string letters, const std::string& others) {
  std::erase_if(letters, [&](char letter) { return has(others, letter); });
  return letters;
}

void require(bool condition, const std::string& message) {
  if (!condition) throw std::invalid_argument(message);
}

std::map<char, std::ptrdiff_t> parseExtents(const std::string& text) {
  std::map<char, std::ptrdiff_t> extents;
  std::istringstream entries(text);
  for (std::string entry; std::getline(entries, entry, ',');) {
    require(entry.size() > 2 && entry[1] == '=', "extent '" + entry + "' is not of the form i=64");
    std::ptrdiff_t extent = 0;
    const char* end = entry.data() + entry.size();
    require(std::from_chars(entry.data() + 2, end, extent).ptr == end && extent > 0,
            "extent '" + entry + "' is not a positive integer");
    require(extents.emplace(entry[0], extent).second, "index '" + entry.substr(0, 1) + "' is given two extents");
  }
  return extents;
}

}  // namespace

Problem Problem::parse(const std::string& formula, const std::string& extents) {
  const std::size_t comma = formula.find(',');
  const std::size_t arrow = formula.find("->");
  require(comma < arrow && arrow != std::string::npos, "'" + formula + "' is not of the form ik,kj->ij");
  Problem problem{formula.substr(arrow + 2), formula.substr(0, comma), formula.substr(comma + 1, arrow - comma - 1),
                  parseExtents(extents)};
  const std::string all = problem.lhs + problem.rhs + problem.out;
  for (const std::string& tensor : {problem.lhs, problem.rhs, problem.out}) {
    double size = 1;
    for (const char letter : tensor) {
      const std::string index = std::string("index '") + letter + "'";
      require(letter >= 'a' && letter <= 'z', index + " is not a lower-case letter");
      require(std::count(tensor.begin(), tensor.end(), letter) == 1, index + " appears twice in one tensor");
      require(std::count(all.begin(), all.end(), letter) >= 2, index + " must be in at least two of the three tensors");
      require(problem.extents.contains(letter), index + " has no extent");
      size *= static_cast<double>(problem.extents.at(letter));
    }
    require(size < 0x1p50, "tensor '" + tensor + "' is too large");
  }
  for (const auto& [letter, extent] : problem.extents) {
    require(has(all, letter), std::string("index '") + letter + "' has an extent but is in no tensor");
  }
  return problem;
}

std::ptrdiff_t Problem::sizeOf(const std::string& letters) const {
  std::ptrdiff_t size = 1;
  for (const char letter : letters) size *= extents.at(letter);
  return size;
}

std::ptrdiff_t Problem::strideOf(const std::string& tensor, char letter) const {
  return has(tensor, letter) ? sizeOf(tensor.substr(0, tensor.find(letter))) : 0;
}

std::string Problem::lhsFree() const { return without(lhs, rhs); }
std::string Problem::rhsFree() const { return without(rhs, lhs); }
std::string Problem::contracted() const { return without(lhs, out); }
std::string Problem::batched() const { return without(out, lhsFree() + rhsFree()); }
double Problem::flops() const {
  return 2 * static_cast<double>(sizeOf(out)) * static_cast<double>(sizeOf(contracted()));
}

Problem Problem::shrunk(double mostFlops, std::ptrdiff_t mostElements) const {
  Problem small = *this;
  while (small.flops() > mostFlops ||
         std::max({small.sizeOf(out), small.sizeOf(lhs), small.sizeOf(rhs)}) > mostElements) {
    const auto byExtent = [](const auto& a, const auto& b) { return a.second < b.second; };
    std::ptrdiff_t& largest = std::max_element(small.extents.begin(), small.extents.end(), byExtent)->second;
    largest = largest * 3 / 4;
  }
  return small;
}

std::vector<Problem> readProblems(const std::string& path) {
  std::ifstream file(path);
  require(file.is_open(), "cannot read " + path);
  std::vector<Problem> problems;
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line[0] == '#') continue;
    Problem letters;
    std::string extents;
    std::istringstream(line) >> letters.out >> letters.lhs >> letters.rhs >> extents;
    problems.push_back(Problem::parse(letters.formula(), extents));
  }
  require(!problems.empty(), path + " lists no contraction");
  return problems;
}

}  // namespace bench
