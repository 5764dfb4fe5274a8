// Transposes a page of the manual into tests.  usage: extract PAGE OUTPUT
//
// The first block of C++ sets up every test. Each later block is a test, in which `expression;  // => text` is checked,
// and so is each table row that starts with two cells of code: an expression and its text. In a table of
// examples, any other row is an error.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <regex>
#include <string>

namespace {

std::string check(std::string expression, const std::string& text) {
  for (std::size_t at = 0; (at = expression.find("\\|", at)) != std::string::npos;) expression.erase(at, 1);
  return "EXPECT_EQ(test::textOf((" + expression + ")), \"" + text + "\");";
}

std::string checkOfLine(const std::string& line) {
  const std::string arrow = "// => ";
  const std::size_t at = line.find(arrow);
  return at == std::string::npos ? line : check(line.substr(0, line.rfind(';', at)), line.substr(at + arrow.size()));
}

std::string checkOfRow(const std::string& line) {
  static const std::regex kRow(R"(^\|\s*`([^`]+)`\s*\|\s*`([^`]+)`)");
  std::smatch cells;
  return std::regex_search(line, cells, kRow) ? check(cells[1], cells[2]) : "";
}

}  // namespace

int main(int count, char** arguments) {
  std::ifstream page(count == 3 ? arguments[1] : "");
  if (!page) {
    std::cerr << "usage: extract PAGE OUTPUT\n";
    return 2;
  }
  std::ofstream out(arguments[2]);
  out << "#include \"test/docs/text.h\"\n";
  const std::string test = "TEST(" + std::filesystem::path(arguments[1]).stem().string() + ", ";
  std::string setUp;
  std::string body;
  bool isCode = false;
  bool listsExamples = false;
  int number = 1;
  for (std::string line; std::getline(page, line); ++number) {
    const std::string place = "#line " + std::to_string(number) + " \"" + arguments[1] + "\"\n";
    if (listsExamples && line.starts_with("|") && line.find_first_not_of("|-: ") != std::string::npos &&
        checkOfRow(line).empty()) {
      std::cerr << arguments[1] << ":" << number << ": this example has no expression and result in code\n";
      return 1;
    }
    listsExamples = line.starts_with("|") && (listsExamples || line.find("Example") != std::string::npos);
    if (line.starts_with("```")) {
      isCode = line == "```cpp";
      if (setUp.empty()) setUp.swap(body);
    } else if (const std::string code = isCode ? checkOfLine(line) : checkOfRow(line); !code.empty()) {
      body.append(place).append(code).append("\n");
    } else if (!isCode && !body.empty()) {
      out << test << "UpToLine" << number << ") {\n" << setUp << body << "}\n";
      body.clear();
    }
  }
  if (!body.empty()) out << test << "ToTheEnd) {\n" << setUp << body << "}\n";
  return out.flush() ? 0 : 1;
}
