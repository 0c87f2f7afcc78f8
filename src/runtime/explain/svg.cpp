// One row for each kernel, in the order in which they ran. Arcs on the left join a kernel to those
// whose results it reads, and a bar shows its share of the time.
#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "runtime/explain/wording.h"

namespace ef {
namespace {

/// Names and paths are the user's text. XML cannot hold control characters at all.
std::string escape_xml(std::string_view text) {
  std::string escaped;
  for (char character : text) {
    if (character == '&') {
      escaped += "&amp;";
    } else if (character == '<') {
      escaped += "&lt;";
    } else if (character == '>') {
      escaped += "&gt;";
    } else {
      escaped += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
    }
  }
  return escaped;
}

class PlanDrawing {
 public:
  explicit PlanDrawing(const Explanation& explanation) {
    add_heading(wording::headline(explanation), true);
    for (size_t index = 0; index < explanation.flushes.size(); ++index) {
      y_ += kRow / 2;
      bool first = true;
      for (const std::string& line : wording::flush_summary(explanation, index)) {
        add_heading(line, std::exchange(first, false));
      }
      add_kernels(explanation.flushes[index]);
    }
    if (explanation.layers.empty()) return;
    y_ += kRow / 2;
    add_heading("Time by layer, forward and backward", true);
    for (const Explanation::LayerTime& time : explanation.layers) {
      add_bar(time.microseconds, explanation.layers[0].microseconds, y_);
      add_text(kNameLeft, y_, wording::layer_name(time), "");
      y_ += kRow;
    }
  }

  std::string document() const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="monospace" font-size="12" fill="#1c2430">)"
        R"(<rect width="100%" height="100%" fill="#fff"/>)"
        "\n{2}{3}</svg>\n",
        width_, y_ + kMargin, background_, foreground_);
  }

 private:
  static constexpr int kMargin = 12;
  static constexpr int kRow = 20;
  static constexpr int kNodeLeft = 120;
  static constexpr int kBarLeft = kNodeLeft + 12;
  static constexpr int kBarWidth = 140;
  static constexpr int kNameLeft = kBarLeft + kBarWidth + 12;
  static constexpr double kCharacterWidth = 7.3;

  void add_text(int x, int top, std::string_view text, std::string_view attributes) {
    foreground_ += fmt::format(R"(<text x="{}" y="{}"{}>{}</text>)"
                               "\n",
                               x, top + 14, attributes, escape_xml(text));
    width_ = std::max(width_, x + text_width(text) + kMargin);
  }

  static int text_width(std::string_view text) {
    return static_cast<int>(kCharacterWidth * static_cast<double>(text.size()));
  }

  void add_heading(std::string_view text, bool bold) {
    add_text(kMargin, y_, text, bold ? R"( font-weight="bold")" : "");
    y_ += kRow;
  }

  void add_bar(double microseconds, double longest, int top) {
    foreground_ +=
        fmt::format(R"(<rect x="{}" y="{}" width="{:.1f}" height="{}" fill="#f6c177"/>)", kBarLeft,
                    top + 2, longest > 0 ? kBarWidth * microseconds / longest : 0, kRow - 4);
    add_text(kBarLeft + 3, top, wording::duration(microseconds), "");
  }

  void add_arc(int from, int to) {
    const double reach = std::min(kNodeLeft - kMargin + 0.0, 8 + 3.2 * std::sqrt(to - from));
    foreground_ += fmt::format(
        R"(<path d="M{0} {1}C{2:.0f} {1} {2:.0f} {3} {0} {3}" fill="none" stroke="#7f93b0"/>)",
        kNodeLeft, from, kNodeLeft - reach * 4 / 3, to);
  }

  void add_kernels(const Explanation::Flush& flush) {
    const int count = static_cast<int>(std::min(flush.kernels.size(), wording::kMostKernelsShown));
    double longest = 0;
    for (int i = 0; i < count; ++i) longest = std::max(longest, flush.kernels[i].microseconds);
    std::vector<int> centres;
    auto stage = flush.tiled_stages.begin();
    for (int i = 0; i < count; ++i) {
      if (stage != flush.tiled_stages.end() && i == stage->begin) {
        background_ +=
            fmt::format(R"(<rect x="{}" y="{}" width="100%" height="{}" rx="6" fill="#e8f0fb"/>)",
                        kNodeLeft - 10, y_ + 2, kRow * (std::min(stage->end, count) - i + 1) - 2);
        add_text(kBarLeft, y_, wording::stage_summary(*stage++), R"( fill="#2b5ca8")");
        y_ += kRow;
      }
      const Explanation::Kernel& kernel = flush.kernels[i];
      centres.push_back(y_ + kRow / 2);
      for (int source : kernel.sources) add_arc(centres[source], centres[i]);
      foreground_ += fmt::format(R"(<circle cx="{}" cy="{}" r="4" fill="{}"/>)", kNodeLeft,
                                 centres[i], kernel.ops.size() > 1 ? "#2e9e6b" : "#2b5ca8");
      add_bar(kernel.microseconds, longest, y_);
      const std::string name = wording::kernel_name(kernel);
      add_text(kNameLeft, y_, name, "");
      add_text(kNameLeft + std::max(text_width(name) + kRow, 12 * kRow), y_,
               kernel.layer + " " + kernel.result, R"( fill="#66707e")");
      y_ += kRow;
    }
  }

  std::string background_;
  std::string foreground_;
  int width_ = 0;
  int y_ = kMargin;
};

}  // namespace

std::string to_svg(const Explanation& explanation) { return PlanDrawing(explanation).document(); }

}  // namespace ef
