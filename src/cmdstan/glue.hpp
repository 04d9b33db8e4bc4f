#pragma once

#include <array>
#include <string_view>

namespace gaussgap::cmdstan {

/// A file that is written beside a model's own C++, which is `model.hpp`.
struct GlueFile {
  std::string_view name;
  std::string_view text;
};

/// The first is the one to compile. It gives the model the part of BridgeStan's C interface that
/// LibraryPotential uses. The others stand in for headers of Intel's TBB: a model runs on one
/// thread here, and conda's TBB cannot be loaded beside an older system's C++ library.
extern const std::array<GlueFile, 3> glue_files;

}  // namespace gaussgap::cmdstan
