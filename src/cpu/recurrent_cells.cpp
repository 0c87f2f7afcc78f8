#include "cpu/recurrent_cells.h"

#include "cpu/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/recurrent_cells.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

/// One row of a CellStep. Its members are copies, which no store can alias.
template <class T>
class CellRow {
 public:
  CellRow(const CellStep<T>& step, int64_t row)
      : h_(step.h[row]),
        c_(step.c[row]),
        projected_(step.projected[row]),
        product_(step.product[row]),
        bias_(step.bias),
        previous_(step.previous[row]),
        gates_(step.gates[row]),
        extra_(step.extra[row]),
        u_(step.units),
        width_(step.width),
        extra_size_(step.kind == RecurrentKind::Simple ? 0 : step.units),
        steps_ahead_(step.steps_ahead),
        kind_(step.kind),
        relu_(step.relu),
        skipped_(step.mask.data && !*step.mask[row]) {}

  HWY_INLINE void advance() const {
    if (skipped_) {
      std::memcpy(previous_, h_, u_ * sizeof(T));
      clear(gates_, width_);
      clear(extra_, extra_size_);
    } else if (kind_ == RecurrentKind::Lstm) {
      advance_lstm();
    } else if (kind_ == RecurrentKind::Gru) {
      advance_gru();
    } else {
      advance_simple();
    }
  }

  HWY_INLINE void retreat() const {
    if (skipped_) {
      clear(projected_, width_);
      return clear(product_, width_);
    }
    if (kind_ == RecurrentKind::Gru) return retreat_gru();
    if (kind_ == RecurrentKind::Lstm) return retreat_lstm();
    for_each_vector(d, u_, [&](int64_t i, auto part) EF_LOOP_BODY {
      give(through_activation(part.load(gates_ + i), part.load(h_ + i)), i, part);
      part.store(hn::Zero(d), h_ + i);
    });
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr D d{};

  static void clear(T* values, int64_t count) {
    if (count > 0) std::memset(values, 0, count * sizeof(T));
  }
  /// Fetches the coming step's counterpart of a place in a record that has `size` values a step.
  HWY_INLINE void fetch(const T* place, int64_t size) const {
    __builtin_prefetch(place + steps_ahead_ * size, 0, 2);
  }

  HWY_INLINE V activate(V x) const {
    return relu_ ? hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x) : vector_tanh(d, x);
  }
  /// The gradient before the activation, from its result and the gradient after it.
  HWY_INLINE V through_activation(V y, V gradient) const {
    return relu_ ? hn::IfThenElseZero(hn::Gt(y, hn::Zero(d)), gradient)
                 : hn::Mul(gradient, hn::NegMulAdd(y, y, hn::Set(d, 1)));
  }
  static HWY_INLINE V through_sigmoid(V y, V gradient) {
    return hn::Mul(gradient, hn::NegMulAdd(y, y, y));
  }

  /// The input's share of gate element `i`, with its bias.
  template <class Part>
  HWY_INLINE V input_term(int64_t i, Part part) const {
    return hn::Add(part.load(projected_ + i), part.load(bias_ + i));
  }
  template <class Part>
  HWY_INLINE V gate_input(int64_t i, Part part) const {
    return hn::Add(input_term(i, part), part.load(product_ + i));
  }
  template <class Part>
  HWY_INLINE V keep_gate(V gate, int64_t i, Part part) const {
    fetch(gates_ + i, width_);
    part.store(gate, gates_ + i);
    return gate;
  }
  /// Writes to `previous` or `extra`.
  template <class Part>
  HWY_INLINE V keep(V value, T* to, Part part) const {
    fetch(to, u_);
    part.store(value, to);
    return value;
  }

  HWY_INLINE void advance_simple() const {
    for_each_vector(d, u_, [&](int64_t i, auto part) EF_LOOP_BODY {
      keep(part.load(h_ + i), previous_ + i, part);
      part.store(keep_gate(activate(gate_input(i, part)), i, part), h_ + i);
    });
  }

  HWY_INLINE void advance_lstm() const {
    for_each_vector(d, u_, [&](int64_t i, auto part) EF_LOOP_BODY {
      const V sums[] = {gate_input(i, part), gate_input(u_ + i, part), gate_input(2 * u_ + i, part),
                        gate_input(3 * u_ + i, part)};
      const V before = part.load(c_ + i);
      keep(part.load(h_ + i), previous_ + i, part);
      const V input = keep_gate(vector_sigmoid(d, sums[0]), i, part);
      const V forget = keep_gate(vector_sigmoid(d, sums[1]), u_ + i, part);
      const V candidate = keep_gate(activate(sums[2]), 2 * u_ + i, part);
      part.store(keep_gate(vector_sigmoid(d, sums[3]), 3 * u_ + i, part), h_ + i);
      keep(before, extra_ + i, part);
      part.store(hn::MulAdd(forget, before, hn::Mul(input, candidate)), c_ + i);
    });
    // In the same loop, this activation would wait for the others.
    for_each_vector(d, u_, [&](int64_t i, auto part) EF_LOOP_BODY {
      part.store(hn::Mul(part.load(h_ + i), activate(part.load(c_ + i))), h_ + i);
    });
  }

  HWY_INLINE void advance_gru() const {
    for_each_vector(d, u_, [&](int64_t i, auto part) EF_LOOP_BODY {
      const auto state_term = [&](int64_t at) EF_LOOP_BODY {
        return hn::Add(part.load(product_ + at), part.load(bias_ + width_ + at));
      };
      const V sums[] = {hn::Add(input_term(i, part), state_term(i)),
                        hn::Add(input_term(u_ + i, part), state_term(u_ + i))};
      const V term = keep(state_term(2 * u_ + i), extra_ + i, part);
      const V update = keep_gate(vector_sigmoid(d, sums[0]), i, part);
      const V reset = keep_gate(vector_sigmoid(d, sums[1]), u_ + i, part);
      part.store(update, product_ + i);
      part.store(hn::MulAdd(term, reset, input_term(2 * u_ + i, part)), product_ + 2 * u_ + i);
    });
    for_each_vector(d, u_, [&](int64_t i, auto part) EF_LOOP_BODY {
      const V update = part.load(product_ + i);
      const V before = keep(part.load(h_ + i), previous_ + i, part);
      const V candidate = keep_gate(activate(part.load(product_ + 2 * u_ + i)), 2 * u_ + i, part);
      part.store(hn::MulAdd(update, before, hn::NegMulAdd(update, candidate, candidate)), h_ + i);
    });
  }

  /// Hands on the gradient of a gate's input, and of its recurrent product.
  template <class Part>
  HWY_INLINE void give(V gradient, int64_t i, Part part) const {
    fetch(gates_ + i, width_);
    part.store(gradient, projected_ + i);
    part.store(hn::Add(part.load(bias_ + i), gradient), bias_ + i);
  }
  template <class Part>
  HWY_INLINE void give_product(V gradient, int64_t i, Part part) const {
    part.store(gradient, product_ + i);
    part.store(hn::Add(part.load(bias_ + width_ + i), gradient), bias_ + width_ + i);
  }

  HWY_INLINE void retreat_lstm() const {
    for_each_vector(d, u_, [&](int64_t i, auto part) EF_LOOP_BODY {
      fetch(extra_ + i, u_);
      fetch(previous_ + i, u_);
      const V input = part.load(gates_ + i);
      const V forget = part.load(gates_ + u_ + i);
      const V candidate = part.load(gates_ + 2 * u_ + i);
      const V output = part.load(gates_ + 3 * u_ + i);
      const V before = part.load(extra_ + i);
      const V shown = activate(hn::MulAdd(forget, before, hn::Mul(input, candidate)));
      const V dh = part.load(h_ + i);
      const V dc = hn::Add(part.load(c_ + i), through_activation(shown, hn::Mul(dh, output)));
      give(through_sigmoid(input, hn::Mul(dc, candidate)), i, part);
      give(through_sigmoid(forget, hn::Mul(dc, before)), u_ + i, part);
      give(through_activation(candidate, hn::Mul(dc, input)), 2 * u_ + i, part);
      give(through_sigmoid(output, hn::Mul(dh, shown)), 3 * u_ + i, part);
      part.store(hn::Mul(dc, forget), c_ + i);
      part.store(hn::Zero(d), h_ + i);
    });
  }

  HWY_INLINE void retreat_gru() const {
    for_each_vector(d, u_, [&](int64_t i, auto part) EF_LOOP_BODY {
      fetch(extra_ + i, u_);
      fetch(previous_ + i, u_);
      const V update = part.load(gates_ + i);
      const V reset = part.load(gates_ + u_ + i);
      const V candidate = part.load(gates_ + 2 * u_ + i);
      const V dh = part.load(h_ + i);
      const V change = hn::Sub(part.load(previous_ + i), candidate);
      const V d_update = through_sigmoid(update, hn::Mul(dh, change));
      const V d_candidate = through_activation(candidate, hn::NegMulAdd(dh, update, dh));
      const V d_reset = through_sigmoid(reset, hn::Mul(d_candidate, part.load(extra_ + i)));
      give(d_update, i, part);
      give(d_reset, u_ + i, part);
      give(d_candidate, 2 * u_ + i, part);
      give_product(d_update, i, part);
      give_product(d_reset, u_ + i, part);
      give_product(hn::Mul(d_candidate, reset), 2 * u_ + i, part);
      part.store(hn::Mul(dh, update), h_ + i);
    });
  }

  T *const h_, *const c_, *const projected_, *const product_, *const bias_;
  T *const previous_, *const gates_, *const extra_;
  const int64_t u_, width_, extra_size_, steps_ahead_;
  const RecurrentKind kind_;
  const bool relu_, skipped_;
};

template <class T>
void run_cells(const CellStep<T>& step, bool backward) {
  for (int64_t row = 0; row < step.rows; ++row) {
    const CellRow<T> cell(step, row);
    backward ? cell.retreat() : cell.advance();
  }
}

template <class T>
void run_row_products(const RowProducts<T> job) {
  const hn::ScalableTag<T> d;
  for (int64_t row = 0; row < job.rows; ++row) {
    for_each_vector(d, job.columns, [&](int64_t i, auto part) EF_LOOP_BODY {
      const auto start = job.accumulate ? part.load(job.out[row] + i) : hn::Zero(d);
      part.store(hn::MulAdd(part.load(job.a[row] + i), part.load(job.b[row] + i), start),
                 job.out[row] + i);
    });
  }
}

}  // namespace

void float_cells(const CellStep<float>& step, bool backward) { run_cells(step, backward); }
void double_cells(const CellStep<double>& step, bool backward) { run_cells(step, backward); }
void float_row_products(const RowProducts<float>& job) { run_row_products(job); }
void double_row_products(const RowProducts<double>& job) { run_row_products(job); }

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(float_cells);
HWY_EXPORT(double_cells);
HWY_EXPORT(float_row_products);
HWY_EXPORT(double_row_products);

void advance_cells(const CellStep<float>& step) { HWY_DYNAMIC_DISPATCH(float_cells)(step, false); }
void advance_cells(const CellStep<double>& step) {
  HWY_DYNAMIC_DISPATCH(double_cells)(step, false);
}
void retreat_cells(const CellStep<float>& step) { HWY_DYNAMIC_DISPATCH(float_cells)(step, true); }
void retreat_cells(const CellStep<double>& step) { HWY_DYNAMIC_DISPATCH(double_cells)(step, true); }

void multiply_rows(const RowProducts<float>& products) {
  HWY_DYNAMIC_DISPATCH(float_row_products)(products);
}
void multiply_rows(const RowProducts<double>& products) {
  HWY_DYNAMIC_DISPATCH(double_row_products)(products);
}

}  // namespace ef::cpu
#endif
