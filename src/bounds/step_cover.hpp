#pragma once

#include "bounds/forcing_panel.hpp"
#include "bounds/step_curves.hpp"

namespace gaussgap {

/// Extends the curves over the flow's last step under enclosed integrals; the panels only set their
/// accuracy. Returns false, part of the way, if some integral has no finite enclosure. Collective.
bool cover_by_enclosures(const LambertFlow& flow, const GaussianPath& path,
                         const std::vector<ForcingPanel>& panels, const Hypotheses& hypotheses,
                         StepCurves& curves);

/// The same under the panels' estimates.
void cover_by_estimates(const LambertFlow& flow, const std::vector<ForcingPanel>& panels,
                        const Hypotheses& hypotheses, StepCurves& curves);

}  // namespace gaussgap
