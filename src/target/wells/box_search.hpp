#pragma once

#include <vector>

#include "formula/proof/enclosure.hpp"
#include "target/wells/well_list.hpp"

namespace gaussgap::well_search {

using Box = std::vector<Interval>;

/// Branch and bound: halves `region`, drops the parts in which intervals show no well, and descends
/// from those too flat to hide one. Returns whether it finished within `work`, a number of interval
/// operations. Parts far above `highest_seed` and the wells found may be passed over. The list's
/// dynamics must have a formula.
bool search_boxes(WellList& list, Box region, double highest_seed, double work);

}  // namespace gaussgap::well_search
