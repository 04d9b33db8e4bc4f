#pragma once

// What PETSc's -log_view shows of this program, beside PETSc's own events.
namespace gaussgap {

enum class LogStage { time_steps, steady_state, spectrum };
enum class LogEvent {
  rates,
  halo,
  window_values,
  factorise,
  coarsen,
  sweep_validate,
  sweep_scan,
  sweep_members,
  sweep_layout,
  sweep_rows
};

/// Names all stages and events, on every rank alike. The Runtime calls it.
void register_petsc_log();

/// While it lives, the work is counted in a stage.
class LoggedStage {
 public:
  explicit LoggedStage(LogStage stage);
  LoggedStage(const LoggedStage&) = delete;
  LoggedStage& operator=(const LoggedStage&) = delete;
  ~LoggedStage();
};

/// While it lives, time, flops and messages are counted for an event.
class LoggedEvent {
 public:
  explicit LoggedEvent(LogEvent event);
  LoggedEvent(const LoggedEvent&) = delete;
  LoggedEvent& operator=(const LoggedEvent&) = delete;
  ~LoggedEvent();

 private:
  int number_;
};

void log_flops(double count);

}  // namespace gaussgap
