#include "input/csv.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/errors.hpp"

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

Matrix csv_matrix(const std::string& text) {
  return CsvTable(text, "m.csv", {}, CsvTable::Header::optional).array();
}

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
           "# From the survey\n# x y\n1234.5 1\n# 7 0\n-0.25 0\n",
           "# x y\n1234.5,1\n-0.25,0\n",
           "# x, y\n1234.5 1\n-0.25 0\n",
           "#y x\n1 1234.5\n0 -0.25\n",
           "# fit y\n\nx y\n# in mg\n1234.5 1\n-0.25 0\n",
           "x\t\ty\n1234.5\t1\n-0.25 \t\t0\n",
           "x y\n1234,5 1\n-0,25 0\n",
           "\"x\" \"y\"\n\"3\" 1234.5 1\n\"7\" -0.25 0\n",
           "\"site\" \"x\" \"y\"\n\"1\" \"Le Puy\" 1234.5 1\n\"2\" \"Ax\" -0.25 0\n",
           "x\ty\nBRCA\t1234.5\t1\nTP53\t-0.25\t0\n",
           "x,y\n1,1234.5,1\n2,-0.25,0\n",
           "\"\";\"x\";\"y\"\n\"1\";1234,5;1\n\"2\";-0,25;0\n",
           "site,x,y\na,1234.5,1\nb,-0.25,0\nTotal,1234.25,1\n",
           "x,y,site\n1234.25,1,TOTAL:\n1234.5,1,a\n-0.25,0,b\n",
           ",x,y\n0,1234.5,1\n1,-0.25,0\nAll,1234.25,1\n",
           "arm,x,y\nall,1234.5,1\nall,-0.25,0\n",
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
      {"x,y,site\n1,1,Ax\n2,0,K\xF6ln\n", "line 3: the text is not in the UTF-8"},
      {std::string("x\0,\0y\0", 6), "UTF-8"},
      {"s,x,y\na,1,1\nb,2,0\nTotal,9,4\n", "line 4: \"Total\" marks a total"},
      {"s,x,y\na,1,1\na Total,1,1\nb,2,0\nb Total,2,0\nGrand Total,3,1\n",
       "line 6: \"Grand Total\" marks"},
      {"s,x,y\na,1,1\nb,2,0\nMean,1.5,0.5\nSD,0.7,0.7\n", "line 5: \"SD\" marks a total"},
      {"x,y\n1.5,1\n2,3\n1,0\n3,2\n7.5,6\n", "line 6: the row is the total"},
      {"x,y\n7,5,1\n3,2,0\n", "no header"},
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
  EXPECT_THAT(csv_fault(csv_matrix, "0,25\n0,05\n"), HasSubstr("decimal comma"));
}

TEST(Csv, LabelsOfAnArrayAreNotMasses) {
  Matrix expected(3, 3);
  expected << 0.5, 0.25, 0.75, 2, 0, 0.5, 0.125, 1, 3;
  for (const char* text : {
           "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",0.5,0.25,0.75\n\"2\",2,0,0.5\n\"3\",0.125,1,3\n",
           "\"V1\" \"V2\" \"V3\"\n\"1\" 0.5 0.25 0.75\n\"2\" 2 0 0.5\n\"3\" 0.125 1 3\n",
           "V1 V2 V3\n1 0.5 0.25 0.75\n2 2 0 0.5\n3 0.125 1 3\n",
           ",0,1,2\n0,0.5,0.25,0.75\n1,2.0,0.0,0.5\n2,0.125,1.0,3.0\n",
           "\t0\t1\t2\n7\t0,5\t0,25\t0,75\n3\t2\t0\t0,5\n4\t0,125\t1\t3\n",
           "x\\y,-1.5,0,1.5\n0.1,0.5,0.25,0.75\n0.2,2,0,0.5\n0.3,0.125,1,3\n",
           "   0  1  2\n0  0.5  0.25  0.75\n1  2  0  0.5\n2  0.125  1  3\n",
           ",3,2,1\n1990,0.5,0.25,0.75\n1991,2,0,0.5\n1992,0.125,1,3\n",
           "Masses of the last run\n0.5 0.25 0.75\n2 0 0.5\n0.125 1 3\n",
           "a,0.5,0.25,0.75\nb,2,0,0.5\nc,0.125,1,3\n",
           ",0.5,0.25,0.75\n,2,0,0.5\n,0.125,1,3\n",
           ",p,q,r,All\na,.5,.25,.75,1.5\nb,2,0,.5,2.5\nc,.125,1,3,4.125\nAll,2.625,1.25,4.25,\n",
           "# name: a\n# rows: 3\n# columns: 3\n 0.5 0.25 0.75\n 2 0 0.5\n 0.125 1 3\n\n",
       }) {
    const Matrix read = csv_matrix(text);
    ASSERT_EQ(read.size(), 9) << text;
    EXPECT_EQ(read, expected) << text;
  }
}

TEST(Csv, AnArrayWithTwoReadingsIsRefused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"0,5\n0,25\n0,75\n0,125\n", "decimal comma"},
      {"Masses\n1,5\n2,25\n", "decimal comma"},
      {"0,1,2\n0.5,0.25,0.75\n2.0,0.0,0.5\n", "first row runs 0, 1"},
      {"0,1,2\n5,3,8\n1,0,4\n", "first row runs 0, 1"},
      {"0,0.5,0.25\n1,2.0,0.0\n2,0.125,1.0\n", "first column runs 0, 1"},
      {"\"1\" 0.5 0.25\n\"2\" 2 0\n\"3\" 0.125 1\n", "first column runs 1, 2"},
      {"x,mass\n0.1,0.5\n0.2,2\n0.3,1\n0.4,0.25\n", "first column runs 0.1, 0.2"},
      {"0.0,0.5,1.0,1.5,2.0\n3,1,4,1,5\n", "first row runs 0, 0.5"},
      {",7,3\n4,5,6\n", "the value is missing"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(csv_fault(csv_matrix, text), HasSubstr(message)) << text;
  }
}

TEST(Csv, AnArrayWithOneReadingIsKeptWhole) {
  const std::vector<std::pair<std::string, std::vector<double>>> cases{
      {"0,5\n1\n0,25\n", {0.5, 1, 0.25}},
      {"Masses of a run\n0.5\n1\n", {0.5, 1}},
      {"a,b\n1,5\n3,2\n", {1, 3, 5, 2}},
      {"1;5\n3;2\n", {1, 3, 5, 2}},
      {"0,1,2,3\n", {0, 1, 2, 3}},
      {"0,1,2\n3,4,5\n", {0, 3, 1, 4, 2, 5}},
      {"1,2,3\n4,0,6\n", {1, 4, 2, 0, 3, 6}},
      {",0\n0,0.5\n1,0.25\n", {0.5, 0.25}},
  };
  for (const auto& [text, expected] : cases) {
    const Matrix read = csv_matrix(text);
    EXPECT_EQ(std::vector(read.data(), read.data() + read.size()), expected) << text;
  }
}

TEST(Csv, MissingCellsCanBeNanAndTheHeaderOptional) {
  for (const std::string header : {"", "time,a,b\n", "# time,a,b\n", "time,a,b\ns,m,m\n"}) {
    const CsvTable table(header + "1,1.0,\n2,,2.2\n3,NaN,NA\n", "t.csv", "time",
                         CsvTable::Header::optional);
    EXPECT_EQ(table.has_header(), !header.empty());
    ASSERT_EQ(table.names().size(), 3);
    const Matrix values = table.numbers({0, 1, 2}, CsvTable::Missing::as_nan);
    Matrix expected(3, 3);
    expected << 1, 1, -1, 2, -1, 2.2, 3, -1, -1;
    EXPECT_EQ(Matrix(values.array().isNaN().select(-1, values)), expected) << header;
  }
  EXPECT_THROW(CsvTable("time,a\n", "t.csv", {}, CsvTable::Header::optional), EmptyCsv);
}

TEST(Csv, NamesMatchHoweverTheirLettersAreComposed) {
  const CsvTable table("Gro\u0308\u00DFe,\u0141\u00D3D\u0179,\u00B5g\n1,2,3\n", "t.csv");
  EXPECT_EQ(table.find("GR\u00D6SSE"), 0);
  EXPECT_EQ(table.find("\u0142\u00F3d\u017A"), 1);
  EXPECT_EQ(table.find("\u03BCg"), 2);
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
