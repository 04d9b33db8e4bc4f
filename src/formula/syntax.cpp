#include "formula/syntax.hpp"

#include <algorithm>
#include <string>
#include <tao/pegtl/ascii.hpp>
#include <tao/pegtl/memory_input.hpp>
#include <tao/pegtl/parse.hpp>
#include <tao/pegtl/rules.hpp>

namespace gaussgap::formula {
namespace {
namespace grammar {

using namespace tao::pegtl;
using Kind = Token::Kind;

constexpr std::size_t longest_text = 1'000'000;
constexpr int deepest_nesting = 200;

struct Reading {
  std::string_view text;
  std::vector<Token> tokens = {};
  std::vector<std::string_view> open_names = {};
  int depth = 0;
};

// Every choice is settled by its first characters, so no action is ever undone.
template <Kind kind, class... Rules>
struct Emit : seq<Rules...> {};
template <char symbol>
struct Missing : success {};
struct MissingOperand : success {};
struct MissingOperator : success {};
struct BadSeries : success {};
struct Descend : success {};
struct Ascend : success {};

struct Blank : star<space> {};
template <char... symbols>
struct Symbol : seq<string<symbols...>, Blank> {};
template <char symbol>
struct Required : sor<Symbol<symbol>, Missing<symbol>> {};
struct Begin : Emit<Kind::begin, success> {};

struct Mantissa : sor<seq<plus<digit>, opt<one<'.'>, star<digit>>>, seq<one<'.'>, plus<digit>>> {};
struct Number : Emit<Kind::number, Mantissa, opt<one<'e', 'E'>, opt<one<'+', '-'>>, plus<digit>>> {
};
struct NonAscii : seq<not_at<seven>, any> {};
struct Word
    : seq<sor<identifier_first, NonAscii>, star<sor<identifier_other, one<'.'>, NonAscii>>> {};
struct Quoted : seq<one<'`'>, Emit<Kind::name, star<not_one<'`'>>>, Required<'`'>> {};

struct Sum;
struct Signed;
/// A name whose token, of the kind of the enclosing Named, follows those of its arguments.
struct Opening : Word {};
template <Kind kind, class... Rules>
struct Named : seq<Opening, Blank, Rules...> {};
struct Call
    : seq<at<Word, Blank, one<'('>>,
          Named<Kind::call, Symbol<'('>, Begin, Sum, star<Symbol<','>, Sum>, Required<')'>>> {};
struct Element
    : seq<at<Word, Blank, one<'['>>, Named<Kind::element, Symbol<'['>, Sum, Required<']'>>> {};
struct Comma : sor<Symbol<','>, BadSeries> {};
struct Series : seq<Symbol<'s', 'u', 'm'>, Symbol<'('>,
                    sor<Named<Kind::series, Comma, Sum, Comma, Sum, Comma>, BadSeries>,
                    Emit<Kind::series_end, Sum>, Required<')'>> {};
struct Group : seq<Symbol<'('>, Sum, Required<')'>> {};
struct Atom
    : seq<sor<Number, Series, Call, Element, Emit<Kind::name, Word>, Quoted, Group, MissingOperand>,
          Blank> {};
struct Power : seq<Atom, opt<Emit<Kind::power, sor<Symbol<'^'>, Symbol<'*', '*'>>, Signed>>> {};
struct Signed
    : seq<Descend, sor<Emit<Kind::negate, Symbol<'-'>, Signed>, seq<Symbol<'+'>, Signed>, Power>,
          Ascend> {};
struct Product : Emit<Kind::product, Begin, Signed,
                      star<sor<seq<Symbol<'*'>, Signed>, Emit<Kind::invert, Symbol<'/'>, Signed>,
                               Emit<Kind::remainder, Symbol<'%'>, Signed>>>> {};
struct Sum : Emit<Kind::sum, Begin, Product,
                  star<sor<seq<Symbol<'+'>, Product>, Emit<Kind::negate, Symbol<'-'>, Product>>>> {
};
struct Whole : seq<Blank, Sum, sor<eof, MissingOperator>> {};

template <Kind kind, class... Rules>
void act(const Emit<kind, Rules...>* /*rule*/, std::string_view match, Reading& reading) {
  reading.tokens.push_back({kind, match});
}

template <char symbol>
void act(const Missing<symbol>* /*rule*/, std::string_view match, Reading& reading) {
  const char* hint = symbol != '`' ? "an operator or " : "";
  throw fault_at(reading.text, match.data(), fmt::format("expected {}'{}'", hint, symbol));
}

void act(const MissingOperand* /*rule*/, std::string_view match, Reading& reading) {
  throw fault_at(reading.text, match.data(), "expected a number, a name or '('");
}

void act(const MissingOperator* /*rule*/, std::string_view match, Reading& reading) {
  throw fault_at(reading.text, match.data(),
                 *match.data() == ')' ? "unmatched ')'" : "expected an operator (+ - * / ^)");
}

void act(const Descend* /*rule*/, std::string_view match, Reading& reading) {
  if (++reading.depth <= deepest_nesting) return;
  throw fault_at(reading.text, match.data(),
                 fmt::format("the formula is nested past the depth limit of {}", deepest_nesting));
}

void act(const Ascend* /*rule*/, std::string_view /*match*/, Reading& reading) { --reading.depth; }

void act(const BadSeries* /*rule*/, std::string_view match, Reading& reading) {
  throw fault_at(reading.text, match.data(), "expected the form sum(i, first, last, term)");
}

void act(const Opening* /*rule*/, std::string_view match, Reading& reading) {
  reading.open_names.push_back(match);
}

template <Kind kind, class... Rules>
void act(const Named<kind, Rules...>* /*rule*/, std::string_view /*match*/, Reading& reading) {
  reading.tokens.push_back({kind, reading.open_names.back()});
  reading.open_names.pop_back();
}

void act(const void* /*rule*/, std::string_view /*match*/, Reading& /*reading*/) {}

template <class Rule>
struct Action {
  template <class Input>
  static void apply(const Input& input, Reading& reading) {
    act(static_cast<const Rule*>(nullptr), input.string_view(), reading);
  }
};

}  // namespace grammar

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

std::vector<Token> tokenise(std::string_view text) {
  if (text.size() > grammar::longest_text) {
    throw InputError("the formula has {} characters, past the limit of {}", text.size(),
                     grammar::longest_text);
  }
  grammar::Reading reading{text};
  tao::pegtl::memory_input<tao::pegtl::tracking_mode::lazy> input(text.data(), text.size(), "");
  tao::pegtl::parse<grammar::Whole, grammar::Action>(input, reading);
  return std::move(reading.tokens);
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
