// Cuts one axis of a convolution into spans whose positions all have the same terms. A product over
// one span of each axis then needs no padding, and multiplies no zeros.
#pragma once

#include <cstdint>

#include "cpu/convolution.h"
#include "eagerflow/core/small_vector.h"

namespace ef::cpu {

/// `first + i * step`, for i below `count`.
struct Progression {
  int64_t first, step, count;
};

/// Result i is the sum over j of `source[source_first + i * source_per_result + j *
/// source_per_term]` times the other operand's element at term j.
struct Span {
  Progression results;
  Progression terms;
  int64_t source_first, source_per_result, source_per_term;
};

struct Spans {
  SmallVector<Span, 12> list;
  /// Whether some results have no terms, and so are in no span.
  bool has_gaps = false;
};

/// Results are outputs, terms are taps, and the source is the input.
Spans forward_spans(const ConvolutionAxis& axis);
/// Results are inputs, terms are taps, and the source is the output.
Spans input_gradient_spans(const ConvolutionAxis& axis);
/// Results are taps, terms are outputs, and the source is the input.
Spans filter_gradient_spans(const ConvolutionAxis& axis);

}  // namespace ef::cpu
