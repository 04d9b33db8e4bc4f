#pragma once

#include "adapters/methods/posterior_fit.hpp"
#include "adapters/methods/posterior_margins.hpp"
#include "input/key.hpp"

// What the closing summary says of [posterior].
namespace gaussgap {

std::string name_of(sampling::Verdict verdict);

/// The grounds of the verdict, as a clause. `check` is null if there was none.
std::string verdict_grounds(const AssessedFit& fit, const Names& labels,
                            const sampling::Check* check);

/// Its W2 to the target: the bounds, the estimate and the check's bracket.
std::string distance_sentences(const AssessedFit& fit);

/// Its means and sds, with their bounded errors if it has them, and its intervals; and the same of
/// the contrasts.
std::string fit_tables(const AssessedFit& fit, const Names& labels, const Contrasts& contrasts);

/// How the check went.
std::string check_sentence(const sampling::Check& check);

/// The first column of a table.
struct RowLabels {
  std::string noun;  ///< such as "coefficient"
  const Names& names;
};

/// Some quantities under the target, by sampling, beside their mean and sd under a fit if those are
/// not in another table.
std::string sampled_table(std::string_view heading, const RowLabels& labels,
                          const sampling::Summary& target, const sampling::Quantiles& quantiles,
                          const sampling::Marginals* fit = nullptr);

/// Some quantities under a fit alone.
std::string interval_table(std::string_view heading, const RowLabels& labels,
                           const sampling::Marginals& fit, const Vector& lower_ends,
                           const Vector& upper_ends);

}  // namespace gaussgap
