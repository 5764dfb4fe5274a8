// Turns the examples of a page of the manual into tests.  usage: extract cpp|cuda PAGE OUTPUT
//
// The first block marked `cpp` sets up every test, and each later block in the chosen language is one. If the first has
// a `main`, the page is one program, and a `text` block is what it has printed since the last. A line such as
// `expression;  // => text` is checked, and so are the last two cells of each row in a table that ends with "Result".
// Whatever looks like an example and would not run is an error.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <regex>
#include <stdexcept>
#include <string>
#include <utility>

namespace {

std::string check(std::string expression, const std::string& text) {
  for (std::size_t at = 0; (at = expression.find("\\|", at)) != std::string::npos;) expression.erase(at, 1);
  return "EXPECT_EQ(test::textOf((" + expression + ")), R\"(" + text + ")\");";
}

class Extractor {
 public:
  Extractor(std::string language, const std::filesystem::path& page)
      : language_(std::move(language)),
        page_(page.generic_string()),
        suite_(page.parent_path().filename().string() + "_" + page.stem().string()) {
    std::erase_if(suite_, [](unsigned char letter) { return letter != '_' && std::isalnum(letter) == 0; });
  }

  void read(const std::string& line) {
    ++number_;
    if (line.starts_with("```")) {
      fence_.empty() ? open(line.substr(3)) : close();
    } else if (fence_.empty()) {
      readProse(line);
    } else if (fence_ == "text") {
      printed_ += line + "\n";
    } else if (fence_ == "cpp" || fence_ == "cuda") {
      readCode(line);
    }
  }

  std::string finish() {
    if (!fence_.empty()) fail("a block is not closed");
    endTest();
    return "#include \"test/docs/text.h\"\n" + includes_ + tests_;
  }

 private:
  void open(const std::string& language) {
    static const std::regex kKnown("cpp|cuda|c\\+\\+|text|sh|cmake");
    if (!std::regex_match(language, kKnown)) fail("this block has no language that is known");
    if (language == "c++" && !followsHeading_) fail("a signature follows its heading, and an example is marked cpp");
    fence_ = language;
    if (language == "cpp" || language == "cuda")
      isWanted_ = language == language_ || (language == "cpp" && (setUp_.empty() || isProgram_));
  }

  void close() {
    if (fence_ == "text" && isProgram_ && isWanted_) add("EXPECT_EQ(printed.take(), R\"(" + printed_ + ")\");");
    if (fence_ == "cpp" && setUp_.empty()) setUp_.swap(body_);
    if (!isProgram_) endTest();
    printed_.clear();
    fence_.clear();
    followsHeading_ = false;
  }

  void readCode(const std::string& line) {
    const std::string arrow = "// => ";
    if (!isWanted_) return;
    if (line.starts_with("#include")) {
      includes_ += line + "\n";
    } else if (line == "int main() {") {
      isProgram_ = true;
      add("test::Printed printed;");
    } else if (const std::size_t at = line.find(arrow); at != std::string::npos) {
      add(check(line.substr(0, line.rfind(';', at)), line.substr(at + arrow.size())));
    } else if (line != "}" || !isProgram_ || !setUp_.empty()) {
      add(line);
    }
  }

  void readProse(const std::string& line) {
    static const std::regex kExample(R"(\| `([^`]+)` \| `([^`]+)` \|$)");
    if (!line.empty()) followsHeading_ = line.starts_with("### ");
    if (!line.starts_with("|")) {
      if (std::exchange(listsExamples_, false)) endTest();
    } else if (!listsExamples_) {
      listsExamples_ = line.ends_with("| Result |") && !setUp_.empty();
    } else if (std::smatch cells; std::regex_search(line, cells, kExample)) {
      if (language_ == "cpp") add(check(cells[1], cells[2]));
    } else if (line.find_first_not_of("|-: ") != std::string::npos) {
      fail("this row does not end with an expression and its result");
    }
  }

  void add(const std::string& code) {
    body_ += "#line " + std::to_string(number_) + " \"" + page_ + "\"\n" + code + "\n";
  }

  void endTest() {
    if (body_.empty()) return;
    tests_ += "TEST(" + suite_ + ", UpToLine" + std::to_string(number_) + ") {\n" +
              (language_ == "cuda" ? "if (!test::findsGpu()) GTEST_SKIP() << \"there is no GPU\";\n" : "") + setUp_ +
              std::exchange(body_, {}) + "}\n";
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(page_ + ":" + std::to_string(number_) + ": " + cause);
  }

  std::string language_;
  std::string page_;
  std::string suite_;
  int number_ = 0;
  std::string fence_;  ///< the language of the open block
  bool isWanted_ = false;
  bool isProgram_ = false;
  bool followsHeading_ = false;
  bool listsExamples_ = false;
  std::string includes_;
  std::string setUp_;
  std::string body_;
  std::string printed_;
  std::string tests_;
};

}  // namespace

int main(int count, char** arguments) try {
  std::ifstream page(count == 4 ? arguments[2] : "");
  if (!page) throw std::runtime_error("usage: extract cpp|cuda PAGE OUTPUT");
  Extractor extractor(arguments[1], arguments[2]);
  for (std::string line; std::getline(page, line);) extractor.read(line);
  const std::string tests = extractor.finish();
  return std::ofstream(arguments[3]) << tests << std::flush ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
