#pragma once

#include "adapters/targets/regression_columns.hpp"

namespace gaussgap {

struct Design {
  Matrix values;
  Names names;  ///< of the coefficients
  Names terms;  ///< the predictor from which each comes
};

/// The keys `predictors` and `intercept`. A term is a variable, or an interaction of several.
class DesignTerms {
 public:
  /// Declares their variables.
  DesignTerms(const Table& target, const DataVariable& response, DataColumns& columns);

  /// Once the columns have been read. It codes factors as R does.
  Design design(const DataColumns& columns) const;
  const Names& remarks() const { return remarks_; }

 private:
  struct Term {
    std::string text;
    std::vector<DataVariable> variables;
  };

  /// For each term and variable, the first level that gets an indicator.
  std::vector<std::vector<int>> first_levels() const;
  void remark_on_products(DataColumns& columns);

  const Table& target_;
  bool intercept_;
  std::vector<Term> terms_;
  Names remarks_;
};

}  // namespace gaussgap
