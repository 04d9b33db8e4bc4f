#include "input/csv.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "parallel/errors.hpp"

namespace gaussgap {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<double> csv_x_and_y(const std::string& text) {
  const CsvTable table(text, "t.csv", "y");
  const Matrix values = table.numbers({table.column("x"), table.column("y")});
  return {values.data(), values.data() + values.size()};
}

template <class Read>
std::string csv_fault(Read read, const std::string& text) {
  try {
    read(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

Matrix csv_matrix(const std::string& text) { return parse_csv_matrix(text, "m.csv"); }

TEST(Csv, SavedFormsGiveTheCleanResult) {
  for (const char* text : {
           "x,y\n1234.5,1\n-0.25,0\n",
           "\xEF\xBB\xBFX;Y\r\n1234,5;1\r\n-0,25;0",
           "x\ty\r1234,5\t1\r\r-0,25\t0\r",
           "\"x\",\"y\"\n\"1,234.5\",\"1\"\n\"-0.25\",\"0\"\n",
           "x,y\n\"1234,5\",1\n\"-0,25\",0\n",
           " x , y \n 1234.5 ,\t1\n  \n,\n\u22120.25 , 0 \n",
           "Wells, Bangladesh\n\nx,y\n1.2345e3,TRUE\n-.25,FALSE\n",
           "sep=;\nTitle;;\nx;y;\n1.234,5;1;\n-0,25;0;\n;;\n",
           "x,y\n1234.5,1,\n-0.25,0,\n",
           ",y,note,x\n0,1,\"a,\n\"\"b\"\"\",1234.5\n1,0,\"5 inch,-0.25\n",
           "x,y,tags\n+1234.5,1,a;b\n# a comment\n-0.25,0,c;d\n",
           "x,y,note\n1234.5,1,\n-0.25,0,\n",
           "x y\n1234.5   1\n -0.25 0\n",
           "# x,y\n1234.5,1\n-0.25,0\n",
       }) {
    EXPECT_THAT(csv_x_and_y(text), ElementsAre(1234.5, -0.25, 1, 0)) << text;
  }
}

TEST(Csv, OtherCellsSettleAnAmbiguousMark) {
  EXPECT_THAT(csv_x_and_y("x;y\n1,234;1\n0,5;0\n"), ElementsAre(1.234, 0.5, 1, 0));
  EXPECT_THAT(csv_x_and_y("x;y\n1.234;1\n2.345,5;0\n"), ElementsAre(1234, 2345.5, 1, 0));
  EXPECT_THAT(csv_x_and_y("x,y\n1.234,1\n987,0\n"), ElementsAre(1.234, 987, 1, 0));
}

TEST(Csv, FaultsNameTheLineAndTheValue) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"x,y\n1,1\n\n,0\n", "line 4 (row 2), column \"x\": the value is missing"},
      {"x,y\n0.5,1\nnan,0\n", "line 3 (row 2), column \"x\": \"nan\" is not a finite"},
      {"x,y\n0.5,1\n1e999,0\n", "\"1e999\" is not a finite"},
      {"x,y\n\"1,234\",1\n7,0\n", "line 2 (row 1), column \"x\": \"1,234\" may have"},
      {"x;y\n1.234;1\n0,5;0\n", "\"1.234\" may have"},
      {"x;y\n1.234;1\n987;0\n", "\"1.234\" may have"},
      {"x;y\n1.5;1\n0,5;0\n", "\"0,5\" has another decimal mark"},
      {"x,y\n1,1\n1,5,0\n2,0\n3,0\n", "line 3: \"1,5,0\" has 3 cells"},
      {"x,y,z\n1,1,1\n1,5\n2,0,1\n", "line 3: \"1,5\" has 2 cells"},
      {"x,y,x\n1,1,1\n", "columns 1 and 3 are both named"},
      {"a,y\n1,1\n", "no column \"x\"; its columns are \"a\", \"y\""},
      {"1,2\n3,4\n", "no header"},
      {"x,y\n", "no rows"},
      {"\n \n", "is empty"},
      {"\xFF\xFEx", "UTF-8"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(csv_fault(csv_x_and_y, text), HasSubstr(message)) << text;
  }
}

TEST(Csv, ReadsTextCellsAndNamesInAnyCase) {
  const CsvTable table("Runs\nÄra,t,T\n\"[1, 2]\",\"say \"\"a\"\"\",\nb,c,d\n", "t.csv");
  EXPECT_THAT(table.text(table.column("ära")), ElementsAre("[1, 2]", "b"));
  EXPECT_THAT(table.text(table.column("t")), ElementsAre("say \"a\"", "c"));
  EXPECT_THAT(table.text(table.column("T")), ElementsAre("", "d"));
  EXPECT_EQ(table.line(1), 4);
}

TEST(Csv, ReadsOneColumnWithDecimalCommas) {
  EXPECT_EQ(CsvTable("y\n1,5\n2,25\n", "t.csv").numbers({0})(1, 0), 2.25);
}

TEST(Csv, ReadsAMatrix) {
  Matrix expected(2, 3);
  expected << 1.5, 0, 3, 4, 5e-324, 6;
  for (const char* text : {"1.5,1e-400,3\n4,5e-324,6", "Masses\n\n1,5;0;3;\n4;5e-324;6;\n",
                           "# by NumPy\n1.5 0  3\n4 5e-324 6\n", "a,b,c\n1.5,0,3\n4,5e-324,6\n"}) {
    EXPECT_EQ(csv_matrix(text), expected) << text;
  }
  EXPECT_EQ(csv_matrix("1\n2\n3\n").rows(), 3);
  EXPECT_THAT(csv_fault(csv_matrix, "x,2\n3,4\n"), HasSubstr("line 1 (row 1), column 1"));
  EXPECT_THAT(csv_fault(csv_matrix, "nan\n3\n"), HasSubstr("line 1"));
  EXPECT_THAT(csv_fault(csv_matrix, "1,2,\n3,4,5\n6,7,8\n"), HasSubstr("line 1"));
  EXPECT_THAT(csv_fault(csv_matrix, "1,2\n3,4,5\n"), HasSubstr("line 2"));
  EXPECT_THAT(csv_fault(csv_matrix, "0,25\n0,05\n"), HasSubstr("one number or two"));
}

TEST(Csv, RandomNumbersSurviveEveryDialect) {
  std::mt19937 generator(1);
  std::normal_distribution<double> normal;
  for (const std::string dialect : {",.", ";.", ";,", "\t.", "\t,", " ."}) {
    Matrix values(300, 4);
    std::string text;
    for (Index row = 0; row < values.rows(); ++row) {
      for (Index column = 0; column < values.cols(); ++column) {
        values(row, column) = normal(generator) * std::exp(10 * normal(generator));
        std::string cell = fmt::format("{}", values(row, column));
        std::replace(cell.begin(), cell.end(), '.', dialect[1]);
        text += cell + (column == 3 ? '\n' : dialect[0]);
      }
    }
    EXPECT_EQ(csv_matrix(text), values) << dialect;
  }
}

}  // namespace
}  // namespace gaussgap
