#pragma once

#include <functional>

#include "target/dynamics.hpp"

namespace gaussgap {

/// Roughly where x' = f(x, time) leads in `duration`, which may be infinite, with the time held
/// still. It stops early where `arrived` says so, far out, or after a few hundred steps.
Vector follow_drift(const Dynamics& dynamics, double time, Vector x, double duration,
                    const std::function<bool(const Vector&)>& arrived = {});

}  // namespace gaussgap
