#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "eagerflow/model/logs.h"

namespace ef {

/// One line of progress on the host's standard output.
class ProgressBar {
 public:
  enum class Style : uint8_t {
    Terminal,  // redrawn in place, in colour
    Notebook,  // redrawn in place, less often, with no cursor control
    Lines,     // for a log file: a line at the end, and a line a minute until then
    Summary,   // only the line at the end
  };

  /// Terminal if standard output is one, else Lines.
  static Style detect_style();

  /// `total` is the number of steps, if that is known.
  ProgressBar(std::optional<int64_t> total, Style style, std::string unit = "step");

  /// Whether enough time has passed for update() to draw. It costs one reading of the clock.
  bool due() const;
  void update(int64_t done, const Logs& logs);
  /// Stops the clock that gives the time per step, so that what follows is not counted in it.
  void end_steps();
  /// Draws the last line.
  void finish(int64_t done, const Logs& logs);

 private:
  std::string line(int64_t done, const Logs& logs, bool last) const;
  void draw(const std::string& text, bool last);

  std::optional<int64_t> total_;
  Style style_;
  std::string unit_;
  double started_;
  double next_draw_;
  std::optional<double> steps_ended_;
  size_t drawn_length_ = 0;
};

}  // namespace ef
