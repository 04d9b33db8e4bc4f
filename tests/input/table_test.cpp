#include "input/table.hpp"

#include <gmock/gmock.h>

#include <random>

namespace gaussgap {
namespace {

Document document_of(const std::string& text) { return {parse_toml(text, "case.toml")}; }

auto refusal_saying(const std::string& words) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(words));
}

TEST(Table, NamesTheLineOfAnUnknownKeyAndTheNearestKnownOne) {
  Document document = document_of("[start]\nmean = 1\ncov = 2\n");
  const auto read = [&] { Table(document).table("start").with(gaussian_keys()); };
  EXPECT_THAT(read,
              refusal_saying("line 3: `start.cov` is an unknown key. Did you mean `covariance`"));
}

TEST(Table, ReadsTheThreeFormsOfACovarianceAlike) {
  Document document = document_of("a = 2\nb = [2, 2.0]\nc = [[2, 0], [0, 2]]\n");
  for (const char* key : {"a", "b", "c"}) {
    EXPECT_EQ(Table(document).covariance(key, 2), Matrix({{2, 0}, {0, 2}}));
  }
}

TEST(Table, TakesAFormulaOfTheParametersForAnyNumber) {
  Document document = document_of(R"toml(
    beta = "2 * a"
    target = { dimension = "n / 0.1", parameters = { a = 2, b = "a + 1/beta", n = 0.3 } }
    real = "b * d"
    list = [1, "sum(i, 1, d, i)"]
    covariance = [["1/beta", 0], [0, "a"]])toml");
  const Table top(document);
  EXPECT_EQ(top.table("target").integer("dimension"), 3);
  EXPECT_DOUBLE_EQ(top.real("real"), 6.75);
  EXPECT_EQ(top.vector("list")[1], 6);
  EXPECT_EQ(top.covariance("covariance", 2), Matrix({{0.25, 0}, {0, 2}}));
}

TEST(Table, SaysWhyAFormulaIsNoNumber) {
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{{"a", "`a` is defined in terms of itself"},
                                                        {"q", "`q` is not among"},
                                                        {"1/beta", "cannot change with the time"},
                                                        {"1 +", "at column"},
                                                        {"5/2", "not \"5/2\" = 2.5"}}) {
    Document document =
        document_of("beta = '1 + t'\ntarget.parameters = { a = 'b', b = 'a' }\nn = '" + text + "'");
    EXPECT_THAT([&] { Table(document).integer("n"); }, refusal_saying(cause));
  }
}

TEST(Table, RefusesWhatIsNoCovariance) {
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{{"[[1, 2], [2, 1]]", "positive definite"},
                                                        {"[[1, 0.5], [0, 1]]", "symmetric"},
                                                        {"[1, 2, 3]", "a list of 2"},
                                                        {"[[1, 0], [0]]", "row 2 has 1"},
                                                        {"nan", "a number"},
                                                        {"0", "positive definite"}}) {
    Document document = document_of("c = " + text);
    EXPECT_THAT([&] { Table(document).covariance("c", 2); }, refusal_saying(cause));
  }
}

TEST(Table, WritesDefaultsIntoTheDocument) {
  Document document = document_of("[flow]\ncells = 1e2\n");
  const Keys keys{Key::integer("cells", 1, 1000, "").by_default(5),
                  Key::real("tolerance", Limits::positive(), "").by_default(1e-9),
                  Key::choice("rates", {"first", "second"}, "")};
  const Table flow = Table(document).table("flow").with(keys);
  EXPECT_EQ(flow.integer("cells"), 100);
  EXPECT_EQ(flow.real("tolerance"), 1e-9);
  EXPECT_EQ(flow.choice("rates"), 0);
  EXPECT_EQ(toml_document(document.root),
            "\n[flow]\ncells = 100.0\ntolerance = 1e-09\nrates = \"first\"\n");
}

TEST(Value, RealsAndTextsSurviveWritingAndReading) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const double real = std::ldexp(std::normal_distribution()(random), trial * 6 - 900);
    std::string text(trial % 12, ' ');
    for (char& letter : text) letter = static_cast<char>(1 + random() % 127);
    Value written;
    written.put("real", {real});
    written.put("k." + text, {text + "é"});
    const Value read = parse_toml(toml_document(written), "text");
    EXPECT_EQ(read.find("real")->as<double>(), real);
    EXPECT_EQ(read.find("k." + text)->as<std::string>(), text + "é");
  }
}

TEST(Value, DottedKeysReachIntoTablesAndLists) {
  Value root = parse_toml("[target]\nmeans = [[0, 1], [2, 3]]", "text");
  root.put_dotted("target.means[1][0]", {7.5});
  root.put_dotted("sweep.\"time.end\"", parse_typed_value("[1]", "--set"));
  EXPECT_EQ(inline_toml(root),
            "{ target = { means = [[0, 1], [7.5, 3]] }, sweep = { \"time.end\" = [1] } }");
  EXPECT_THAT([&] { root.put_dotted("target.means[2]", {}); }, refusal_saying("no such list item"));
  EXPECT_THAT([&] { root.put_dotted("target..kind", {}); }, refusal_saying("is empty"));
}

}  // namespace
}  // namespace gaussgap
