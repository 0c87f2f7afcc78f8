#include "eagerflow/model/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "core/fail.h"
#include "eagerflow/core/host.h"

namespace ef {
namespace {

constexpr int kBarCells = 20;

double clock_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double seconds_between_draws(ProgressBar::Style style) {
  switch (style) {
    case ProgressBar::Style::Terminal:
      return 0.1;
    case ProgressBar::Style::Notebook:
      return 0.25;
    case ProgressBar::Style::Lines:
      return 60;
    case ProgressBar::Style::Summary:
      break;
  }
  return std::numeric_limits<double>::infinity();
}

std::string duration_text(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string pace_text(double seconds) {
  if (seconds >= 1) return fmt::format("{:.1f}s", seconds);
  if (seconds >= 1e-2) return fmt::format("{:.0f}ms", seconds * 1e3);
  if (seconds >= 1e-3) return fmt::format("{:.1f}ms", seconds * 1e3);
  return fmt::format("{:.0f}us", seconds * 1e6);
}

std::string bar_text(int64_t done, int64_t total, bool in_colour) {
  const double share = total > 0 ? static_cast<double>(done) / static_cast<double>(total) : 1;
  const auto filled = static_cast<int64_t>(kBarCells * std::clamp(share, 0.0, 1.0));
  std::string text = in_colour ? "\x1b[32m" : "";
  for (int64_t i = 0; i < filled; ++i) text += "━";
  if (in_colour) text += "\x1b[90m";
  for (int64_t i = filled; i < kBarCells; ++i) text += in_colour ? "━" : "─";
  return in_colour ? text + "\x1b[0m" : text;
}

}  // namespace

ProgressBar::Style ProgressBar::detect_style() {
  return isatty(STDOUT_FILENO) ? Style::Terminal : Style::Lines;
}

ProgressBar::ProgressBar(std::optional<int64_t> total, Style style, std::string unit)
    : total_(total),
      style_(style),
      unit_(std::move(unit)),
      started_(clock_seconds()),
      next_draw_(started_ + seconds_between_draws(style)) {}

bool ProgressBar::due() const { return style_ != Style::Summary && clock_seconds() >= next_draw_; }

void ProgressBar::update(int64_t done, const Logs& logs) {
  if (!due()) return;
  draw(line(done, logs, false), false);
  next_draw_ = clock_seconds() + seconds_between_draws(style_);
}

void ProgressBar::end_steps() { steps_ended_ = clock_seconds(); }

void ProgressBar::finish(int64_t done, const Logs& logs) {
  if (!total_) total_ = done;
  draw(line(done, logs, true), true);
}

std::string ProgressBar::line(int64_t done, const Logs& logs, bool last) const {
  const double now = clock_seconds();
  const double pace =
      (steps_ended_.value_or(now) - started_) / static_cast<double>(std::max<int64_t>(done, 1));
  const std::string total = total_ ? std::to_string(*total_) : "Unknown";
  std::string text = fmt::format("{:>{}}/{}", done, total.size(), total);
  const bool redrawn = style_ == Style::Terminal || style_ == Style::Notebook;
  text += redrawn && total_ ? " " + bar_text(done, *total_, style_ == Style::Terminal) : " -";
  const bool estimate = !last && total_ && done < *total_;
  text += estimate ? " ETA " + duration_text(pace * static_cast<double>(*total_ - done))
                   : " " + duration_text(now - started_);
  text += fmt::format(" - {}/{}", pace_text(pace), unit_);
  const std::string results = to_string(logs);
  return results.empty() ? text : text + " - " + results;
}

void ProgressBar::draw(const std::string& text, bool last) {
  std::string output;
  if (style_ == Style::Terminal) {
    // A line that wrapped could not be redrawn, so wrapping is off for all but the last.
    output = last ? "\r\x1b[K" + text + "\n" : "\r\x1b[K\x1b[?7l" + text + "\x1b[?7h";
  } else if (style_ == Style::Notebook) {
    output = fmt::format("\r{:<{}}{}", text, drawn_length_, last ? "\n" : "");
    drawn_length_ = text.size();
  } else {
    output = text + "\n";
  }
  host().write(output, false);
}

}  // namespace ef
