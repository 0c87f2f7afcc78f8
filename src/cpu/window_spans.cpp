#include "cpu/window_spans.h"

#include <algorithm>
#include <numeric>

#include "cpu/tiles.h"

namespace ef::cpu {
namespace {

/// Appends the pieces of `whole` that read only sources in [0, sources). Its source steps are
/// positive.
void add_clipped(Spans& spans, const Span& whole, int64_t sources) {
  const int64_t per_result = whole.source_per_result;
  const int64_t per_term = whole.source_per_term;
  for (int64_t result = 0; result < whole.results.count;) {
    const int64_t start = whole.source_first + result * per_result;
    const auto terms_below = [&](int64_t source) {
      return start >= source ? 0 : std::min(whole.terms.count, divide_up(source - start, per_term));
    };
    const int64_t begin = terms_below(0);
    const int64_t end = terms_below(sources);
    // The span lasts until a term crosses either edge.
    int64_t count = whole.results.count - result;
    if (begin > 0) count = std::min(count, divide_up(-start - (begin - 1) * per_term, per_result));
    if (end > 0) {
      count = std::min(count, divide_up(sources - start - (end - 1) * per_term, per_result));
    }
    if (begin < end) {
      spans.list.push_back(
          {{whole.results.first + result * whole.results.step, whole.results.step, count},
           {whole.terms.first + begin * whole.terms.step, whole.terms.step, end - begin},
           start + begin * per_term,
           per_result,
           per_term});
    } else {
      spans.has_gaps = true;
    }
    result += count;
  }
}

}  // namespace

Spans forward_spans(const ConvolutionAxis& axis) {
  Spans spans;
  add_clipped(spans,
              {{0, 1, axis.outputs}, {0, 1, axis.taps}, -axis.before, axis.stride, axis.dilation},
              axis.inputs);
  return spans;
}

Spans filter_gradient_spans(const ConvolutionAxis& axis) {
  // The input's index is symmetric in the output and the tap.
  return forward_spans(
      {axis.inputs, axis.taps, axis.outputs, axis.dilation, axis.stride, axis.before});
}

Spans input_gradient_spans(const ConvolutionAxis& axis) {
  // Inputs one stride apart meet the same taps, which are `period` apart.
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t period = axis.stride / common;
  Spans spans;
  int64_t phases = 0;
  for (int64_t tap = axis.taps - 1; tap >= std::max<int64_t>(0, axis.taps - period); --tap) {
    const int64_t reach = tap * axis.dilation - axis.before;
    const int64_t phase = (reach % axis.stride + axis.stride) % axis.stride;
    if (phase >= axis.inputs) continue;
    ++phases;
    add_clipped(spans,
                {{phase, axis.stride, divide_up(axis.inputs - phase, axis.stride)},
                 {tap, -period, tap / period + 1},
                 (phase - reach) / axis.stride,
                 1,
                 axis.dilation / common},
                axis.outputs);
  }
  if (phases < std::min(axis.stride, axis.inputs)) spans.has_gaps = true;
  return spans;
}

}  // namespace ef::cpu
