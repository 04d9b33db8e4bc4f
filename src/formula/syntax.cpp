#include "formula/syntax.hpp"

#include <algorithm>
#include <utility>

namespace gaussgap::formula {
namespace {

constexpr std::size_t longest_text = 1'000'000;
constexpr int deepest_nesting = 200;

bool is_digit(char symbol) { return symbol >= '0' && symbol <= '9'; }
bool is_blank(char symbol) { return symbol == ' ' || (symbol >= '\t' && symbol <= '\r'); }
bool begins_word(char symbol) {
  return (symbol >= 'a' && symbol <= 'z') || (symbol >= 'A' && symbol <= 'Z') || symbol == '_' ||
         static_cast<unsigned char>(symbol) > 127;
}
bool continues_word(char symbol) {
  return begins_word(symbol) || is_digit(symbol) || symbol == '.';
}

/// Recursive descent, with one function a rule. Each also reads the blanks that follow it.
class Grammar {
 public:
  explicit Grammar(std::string_view text) : text_(text) {}

  std::vector<Token> whole() && {
    skip(is_blank);
    sum();
    if (at_ < text_.size())
      fail(peek() == ')' ? "unmatched ')'" : "expected an operator (+ - * / ^)");
    return std::move(tokens_);
  }

 private:
  using Kind = Token::Kind;

  void sum() {
    const std::size_t first = begin();
    product();
    for (std::size_t sign = at_; take("+") || take("-"); sign = at_) {
      product();
      if (text_[sign] == '-') emit(Kind::negate, sign);
    }
    emit(Kind::sum, first);
  }

  void product() {
    const std::size_t first = begin();
    signed_power();
    for (std::size_t sign = at_; take("*") || take("/") || take("%"); sign = at_) {
      signed_power();
      if (text_[sign] != '*') emit(text_[sign] == '/' ? Kind::invert : Kind::remainder, sign);
    }
    emit(Kind::product, first);
  }

  void signed_power() {
    if (++depth_ > deepest_nesting) {
      fail(fmt::format("the formula is nested past the depth limit of {}", deepest_nesting));
    }
    if (const std::size_t sign = at_; take("+") || take("-")) {
      signed_power();
      if (text_[sign] == '-') emit(Kind::negate, sign);
    } else {
      atom();
      if (const std::size_t caret = at_; take("^") || take("**")) {
        signed_power();
        emit(Kind::power, caret);
      }
    }
    --depth_;
  }

  void atom() {
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
      number();
    } else if (begins_word(peek())) {
      named(word());
    } else if (peek() == '`') {
      const std::size_t first = ++at_;
      skip([](char symbol) { return symbol != '`'; });
      emit(Kind::name, first);
      require("`", "expected '`'");
    } else {
      require("(", "expected a number, a name or '('");
      sum();
      close(")");
    }
  }

  void number() {
    const std::size_t first = at_;
    skip(is_digit);
    if (peek() == '.') ++at_;
    skip(is_digit);
    const std::size_t to_digits = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(to_digits))) at_ += to_digits;
    skip(is_digit);
    emit(Kind::number, first);
    skip(is_blank);
  }

  void named(std::string_view name) {
    Kind kind = Kind::name;
    if (take("(")) {
      if (name == "sum") return series();
      kind = Kind::call;
      begin();
      do sum();
      while (take(","));
      close(")");
    } else if (take("[")) {
      kind = Kind::element;
      sum();
      close("]");
    }
    tokens_.push_back({kind, name});
  }

  void series() {
    constexpr std::string_view form = "expected the form sum(i, first, last, term)";
    if (!begins_word(peek())) fail(form);
    const std::string_view index = word();
    for (int end = 0; end < 2; ++end) {
      require(",", form);
      sum();
    }
    require(",", form);
    tokens_.push_back({Kind::series, index});
    const std::size_t term = at_;
    sum();
    emit(Kind::series_end, term);
    close(")");
  }

  std::string_view word() {
    const std::size_t first = at_;
    skip(continues_word);
    const std::string_view letters = text_.substr(first, at_ - first);
    skip(is_blank);
    return letters;
  }

  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  void skip(bool (*belongs)(char)) {
    while (at_ < text_.size() && belongs(text_[at_])) ++at_;
  }
  bool take(std::string_view symbol) {
    if (!text_.substr(at_).starts_with(symbol)) return false;
    at_ += symbol.size();
    skip(is_blank);
    return true;
  }
  void require(std::string_view symbol, std::string_view problem) {
    if (!take(symbol)) fail(problem);
  }
  void close(std::string_view bracket) {
    if (!take(bracket)) fail(fmt::format("expected an operator or '{}'", bracket));
  }
  [[noreturn]] void fail(std::string_view problem) const {
    throw fault_at(text_, text_.data() + at_, problem);
  }

  void emit(Kind kind, std::size_t first) {
    tokens_.push_back({kind, text_.substr(first, at_ - first)});
  }
  std::size_t begin() {
    emit(Kind::begin, at_);
    return at_;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int depth_ = 0;
  std::vector<Token> tokens_;
};

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

std::vector<Token> tokenise(std::string_view text) {
  if (text.size() > longest_text) {
    throw InputError("the formula has {} characters, past the limit of {}", text.size(),
                     longest_text);
  }
  return Grammar(text).whole();
}

InputError fault_at(std::string_view text, const char* place, std::string_view problem) {
  const std::size_t offset = place - text.data();
  const auto column = 1 + offset - std::count_if(text.data(), place, continues_character);
  if (offset == text.size()) {
    return InputError("{} at column {}, the end of the formula", problem, column);
  }
  constexpr std::size_t shown = 24;
  std::size_t end = std::min({offset + shown, text.size(), text.find('\n', offset)});
  while (end < text.size() && end > offset && continues_character(text[end])) --end;
  return InputError("{} at column {} of the formula, near \"{}\"", problem, column,
                    text.substr(offset, end - offset));
}

}  // namespace gaussgap::formula
