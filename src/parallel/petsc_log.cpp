#include "parallel/petsc_log.hpp"

#include <array>

#include "parallel/petsc.hpp"

namespace gaussgap {
namespace {

constexpr std::array stage_names{"Time steps", "Steady state", "Spectrum"};
constexpr std::array event_names{"GridRates",   "GridHalo",      "GridWindow", "GridFactorise",
                                 "GridCoarsen", "SweepValidate", "SweepScan",  "SweepMembers",
                                 "SweepLayout", "SweepRows"};
std::array<PetscLogStage, stage_names.size()> stage_numbers;
std::array<PetscLogEvent, event_names.size()> event_numbers;

}  // namespace

void register_petsc_log() {
  PetscClassId own_class = 0;
  check_petsc(PetscClassIdRegister("Gaussgap", &own_class));
  for (std::size_t i = 0; i < stage_names.size(); ++i) {
    check_petsc(PetscLogStageRegister(stage_names[i], &stage_numbers[i]));
  }
  for (std::size_t i = 0; i < event_names.size(); ++i) {
    check_petsc(PetscLogEventRegister(event_names[i], own_class, &event_numbers[i]));
  }
}

LoggedStage::LoggedStage(LogStage stage) {
  check_petsc(PetscLogStagePush(stage_numbers[static_cast<std::size_t>(stage)]));
}

LoggedStage::~LoggedStage() { static_cast<void>(PetscLogStagePop()); }

LoggedEvent::LoggedEvent(LogEvent event) : number_(event_numbers[static_cast<std::size_t>(event)]) {
  check_petsc(PetscLogEventBegin(number_, nullptr, nullptr, nullptr, nullptr));
}

LoggedEvent::~LoggedEvent() {
  static_cast<void>(PetscLogEventEnd(number_, nullptr, nullptr, nullptr, nullptr));
}

void log_flops(double count) { check_petsc(PetscLogFlops(count)); }

}  // namespace gaussgap
