// Rows of the batch never meet, so each thread takes its own through all the steps with no
// barrier. The operands of the per-step product are compact arrays that stay in its cache.
#include "cpu/recurrent.h"

#include <optional>

#include "cpu/gemm.h"
#include "cpu/target.h"
#include "eagerflow/core/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/recurrent.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_loop-inl.h"

#ifndef EF_CPU_RECURRENT_PASS
#define EF_CPU_RECURRENT_PASS
namespace ef::cpu {

/// The arguments of either pass. The backward one starts from the final states' gradients.
struct RecurrentPass {
  const RecurrentCall& call;
  const RecurrentStates& from;
  const RecurrentStates& to;
  bool backward;
  const View& projected;  // or its gradient
  const View& bias;       // or its gradient
  /// For a GRU, the gradient of each recurrent product. For other cells that is `projected`.
  void* product_gradients;
  /// For each row of the batch, its part of the bias's gradient.
  void* bias_parts;
  /// Optional PackedMatrix objects of the recurrent kernel or, backward, of its transpose: one for
  /// each gate if there are state masks, else one for all.
  const void* packed_kernels;
};

}  // namespace ef::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

/// Carries a block of rows through time.
template <class T>
class RecurrentBlock {
 public:
  RecurrentBlock(const RecurrentPass& pass, int64_t first, int64_t rows)
      : pass_(pass),
        call_(pass.call),
        kernels_(static_cast<const std::optional<PackedMatrix<T>>*>(pass.packed_kernels)),
        first_(first),
        rows_(rows),
        steps_(pass.projected.dim(1)),
        units_(call_.recurrent_kernel.dim(0)),
        width_(call_.recurrent_kernel.dim(1)),
        state_pitch_(padded_pitch(units_)),
        product_pitch_(padded_pitch(width_)),
        memory_(rows * (3 * state_pitch_ + product_pitch_)) {}

  void run() {
    copy_states(pass_.from, true);
    pass_.backward ? backward() : forward();
    copy_states(pass_.to, false);
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr D d{};

  // The states or, backward, their gradients; and the recurrent product or its gradient.
  T* h(int64_t row) const { return &memory_[row * state_pitch_]; }
  T* c(int64_t row) const { return h(rows_ + row); }
  T* masked(int64_t row) const { return h(2 * rows_ + row); }
  T* product(int64_t row) const { return h(3 * rows_) + row * product_pitch_; }
  T* at(const View& sequence, int64_t row, int64_t step) const {
    return sequence.as<T>() + ((first_ + row) * steps_ + step) * sequence.dim(2);
  }
  T* recorded(const View& record, int64_t row, int64_t step) const {
    return record.as<T>() + (step * record.dim(1) + first_ + row) * record.dim(2);
  }
  bool skips(int64_t row, int64_t step) const {
    return call_.mask && !call_.mask[(first_ + row) * steps_ + step];
  }

  void copy_states(const RecurrentStates& states, bool inward) const {
    for (int64_t row = 0; row < rows_; ++row) {
      for (int state = 0; state < (call_.kind == RecurrentKind::Lstm ? 2 : 1); ++state) {
        T* own = state == 0 ? h(row) : c(row);
        T* theirs = (state == 0 ? states.h : states.c).as<T>() + (first_ + row) * units_;
        std::memcpy(inward ? own : theirs, inward ? theirs : own, units_ * sizeof(T));
      }
    }
  }

  template <class Body>
  HWY_INLINE void for_each_unit(const Body& body) const {
    for_each_vector(d, units_, body);
  }
  HWY_INLINE void copy_units(const T* from, T* to) const {
    for_each_unit([&](int64_t i, auto part)
                      EF_LOOP_BODY { part.store(part.load(from + i), to + i); });
  }
  static void clear(T* values, int64_t count) { std::memset(values, 0, count * sizeof(T)); }

  HWY_INLINE V activate(V x) const {
    return call_.relu ? hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x) : vector_tanh(d, x);
  }
  /// The gradient before the activation, from its result and the gradient after it.
  HWY_INLINE V through_activation(V y, V gradient) const {
    return call_.relu ? hn::IfThenElseZero(hn::Gt(y, hn::Zero(d)), gradient)
                      : hn::Mul(gradient, hn::NegMulAdd(y, y, hn::Set(d, 1)));
  }
  static HWY_INLINE V through_sigmoid(V y, V gradient) {
    return hn::Mul(gradient, hn::NegMulAdd(y, y, y));
  }

  const T* state_mask(int64_t gate, int64_t row) const {
    const int64_t batch = pass_.projected.dim(0);
    return static_cast<const T*>(call_.state_masks) + (gate * batch + first_ + row) * units_;
  }

  void multiply_states() const {
    if (!call_.state_masks) {
      return kernels_[0]->multiply(rows_, {h(0), state_pitch_}, {product(0), product_pitch_});
    }
    for (int64_t gate = 0; gate * units_ < width_; ++gate) {
      for (int64_t row = 0; row < rows_; ++row) {
        clear(masked(row), units_);
        add_product_to(masked(row), h(row), state_mask(gate, row));
      }
      kernels_[gate]->multiply(rows_, {masked(0), state_pitch_},
                               {product(0) + gate * units_, product_pitch_});
    }
  }

  /// The transpose of multiply_states().
  void add_state_gradients() const {
    if (!call_.state_masks) {
      return kernels_[0]->multiply(rows_, {product(0), product_pitch_}, {h(0), state_pitch_, true});
    }
    for (int64_t gate = 0; gate * units_ < width_; ++gate) {
      kernels_[gate]->multiply(rows_, {product(0) + gate * units_, product_pitch_},
                               {masked(0), state_pitch_});
      for (int64_t row = 0; row < rows_; ++row)
        add_product_to(h(row), masked(row), state_mask(gate, row));
    }
  }

  HWY_NOINLINE void add_product_to(T* sums, const T* a, const T* b) const {
    for_each_unit([&](int64_t i, auto part) EF_LOOP_BODY {
      part.store(hn::MulAdd(part.load(a + i), part.load(b + i), part.load(sums + i)), sums + i);
    });
  }

  void forward() const {
    const RecurrentRecord& record = call_.record;
    for (int64_t step = 0; step < steps_; ++step) {
      multiply_states();
      for (int64_t row = 0; row < rows_; ++row) {
        copy_units(h(row), at(record.previous, row, step));
        if (!skips(row, step)) {
          advance(row, step);
        } else {
          clear(recorded(record.gates, row, step), width_);
          clear(recorded(record.extra, row, step), record.extra.dim(2));
        }
        if (pass_.to.sequence.dim(1) > 0) copy_units(h(row), at(pass_.to.sequence, row, step));
      }
    }
  }

  /// Adds the projected input and the bias to `count` values of a row's recurrent product, from
  /// `begin` on, and records what `activation` makes of them.
  template <class Activation>
  HWY_INLINE void fill_gates(int64_t row, int64_t step, int64_t begin, int64_t count,
                             const Activation& activation) const {
    const T* input = at(pass_.projected, row, step) + begin;
    const T* bias = pass_.bias.as<const T>() + begin;
    const T* recurrent = product(row) + begin;
    T* gates = recorded(call_.record.gates, row, step) + begin;
    const int64_t next_step = width_;
    for_each_vector(d, count, [&](int64_t i, auto part) EF_LOOP_BODY {
      __builtin_prefetch(input + i + next_step, 0, 2);
      const V sum = hn::Add(part.load(input + i), part.load(bias + i));
      part.store(activation(hn::Add(sum, part.load(recurrent + i))), gates + i);
    });
  }
  HWY_NOINLINE void fill_sigmoids(int64_t row, int64_t step, int64_t begin, int64_t count) const {
    fill_gates(row, step, begin, count, [](V x) EF_LOOP_BODY { return vector_sigmoid(d, x); });
  }
  HWY_NOINLINE void fill_candidates(int64_t row, int64_t step, int64_t begin) const {
    fill_gates(row, step, begin, units_, [&](V x) EF_LOOP_BODY { return activate(x); });
  }

  void advance(int64_t row, int64_t step) const {
    const int64_t u = units_;
    const T* gates = recorded(call_.record.gates, row, step);
    T* extra = recorded(call_.record.extra, row, step);
    T* state = h(row);
    if (call_.kind == RecurrentKind::Simple) {
      fill_candidates(row, step, 0);
      return copy_units(gates, state);
    }
    if (call_.kind == RecurrentKind::Lstm) {
      fill_sigmoids(row, step, 0, 2 * u);
      fill_candidates(row, step, 2 * u);
      fill_sigmoids(row, step, 3 * u, u);
      T* cell = c(row);
      return for_each_unit([&](int64_t i, auto part) EF_LOOP_BODY {
        const V before = part.load(cell + i);
        const V added = hn::Mul(part.load(gates + i), part.load(gates + 2 * u + i));
        const V after = hn::MulAdd(part.load(gates + u + i), before, added);
        part.store(before, extra + i);
        part.store(after, cell + i);
        part.store(hn::Mul(part.load(gates + 3 * u + i), activate(after)), state + i);
      });
    }
    T* recurrent = product(row);
    const T* recurrent_bias = pass_.bias.as<const T>() + width_;
    add_to(recurrent, recurrent_bias, width_);
    fill_sigmoids(row, step, 0, 2 * u);
    for_each_unit([&](int64_t i, auto part) EF_LOOP_BODY {
      const V term = part.load(recurrent + 2 * u + i);
      part.store(term, extra + i);
      part.store(hn::Mul(term, part.load(gates + u + i)), recurrent + 2 * u + i);
    });
    fill_candidates(row, step, 2 * u);
    for_each_unit([&](int64_t i, auto part) EF_LOOP_BODY {
      const V update = part.load(gates + i);
      const V candidate = part.load(gates + 2 * u + i);
      const V fresh = hn::NegMulAdd(update, candidate, candidate);
      part.store(hn::MulAdd(update, part.load(state + i), fresh), state + i);
    });
  }

  static HWY_NOINLINE void add_to(T* sums, const T* terms, int64_t count) {
    for_each_vector(d, count, [&](int64_t i, auto part) EF_LOOP_BODY {
      part.store(hn::Add(part.load(sums + i), part.load(terms + i)), sums + i);
    });
  }

  void backward() const {
    const bool gru = call_.kind == RecurrentKind::Gru;
    const int64_t bias_size = pass_.bias.count();
    T* bias_parts = static_cast<T*>(pass_.bias_parts) + first_ * bias_size;
    clear(bias_parts, rows_ * bias_size);
    for (int64_t step = steps_ - 1; step >= 0; --step) {
      for (int64_t row = 0; row < rows_; ++row) {
        if (pass_.from.sequence.dim(1) > 0) {
          add_to(h(row), at(pass_.from.sequence, row, step), units_);
        }
        T* d_projected = at(pass_.projected, row, step);
        if (skips(row, step)) {
          clear(product(row), width_);
          clear(d_projected, width_);
        } else {
          retreat(row, step, d_projected);
        }
        add_to(bias_parts + row * bias_size, d_projected, width_);
        if (!gru) continue;
        add_to(bias_parts + row * bias_size + width_, product(row), width_);
        std::memcpy(
            static_cast<T*>(pass_.product_gradients) + (d_projected - pass_.projected.as<T>()),
            product(row), width_ * sizeof(T));
      }
      add_state_gradients();
    }
  }

  /// Gives the gradients of a step's gates, and leaves in h what reaches the earlier h directly.
  void retreat(int64_t row, int64_t step, T* d_projected) const {
    const int64_t u = units_;
    const int64_t width = width_;
    const T* gates = recorded(call_.record.gates, row, step);
    const T* extra = recorded(call_.record.extra, row, step);
    T* d_state = h(row);
    T* d_product = product(row);
    const auto give = [&](V gradient, int64_t i, auto part) EF_LOOP_BODY {
      __builtin_prefetch(d_projected + i - width, 1, 2);
      part.store(gradient, d_projected + i);
      part.store(gradient, d_product + i);
    };
    if (call_.kind == RecurrentKind::Simple) {
      return for_each_unit([&](int64_t i, auto part) EF_LOOP_BODY {
        give(through_activation(part.load(gates + i), part.load(d_state + i)), i, part);
        part.store(hn::Zero(d), d_state + i);
      });
    }
    if (call_.kind == RecurrentKind::Lstm) {
      T* d_cell = c(row);
      return for_each_unit([&](int64_t i, auto part) EF_LOOP_BODY {
        const V input = part.load(gates + i);
        const V forget = part.load(gates + u + i);
        const V candidate = part.load(gates + 2 * u + i);
        const V output = part.load(gates + 3 * u + i);
        const V before = part.load(extra + i);
        const V shown = activate(hn::MulAdd(forget, before, hn::Mul(input, candidate)));
        const V dh = part.load(d_state + i);
        const V dc = hn::Add(part.load(d_cell + i), through_activation(shown, hn::Mul(dh, output)));
        give(through_sigmoid(input, hn::Mul(dc, candidate)), i, part);
        give(through_sigmoid(forget, hn::Mul(dc, before)), u + i, part);
        give(through_activation(candidate, hn::Mul(dc, input)), 2 * u + i, part);
        give(through_sigmoid(output, hn::Mul(dh, shown)), 3 * u + i, part);
        part.store(hn::Mul(dc, forget), d_cell + i);
        part.store(hn::Zero(d), d_state + i);
      });
    }
    const T* previous = at(call_.record.previous, row, step);
    for_each_unit([&](int64_t i, auto part) EF_LOOP_BODY {
      const V update = part.load(gates + i);
      const V reset = part.load(gates + u + i);
      const V candidate = part.load(gates + 2 * u + i);
      const V dh = part.load(d_state + i);
      const V d_candidate = through_activation(candidate, hn::NegMulAdd(dh, update, dh));
      const V change = hn::Sub(part.load(previous + i), candidate);
      give(through_sigmoid(update, hn::Mul(dh, change)), i, part);
      give(through_sigmoid(reset, hn::Mul(d_candidate, part.load(extra + i))), u + i, part);
      give(d_candidate, 2 * u + i, part);
      part.store(hn::Mul(d_candidate, reset), d_product + 2 * u + i);
      part.store(hn::Mul(dh, update), d_state + i);
    });
  }

  const RecurrentPass& pass_;
  const RecurrentCall& call_;
  const std::optional<PackedMatrix<T>>* kernels_;
  const int64_t first_, rows_, steps_, units_;
  const int64_t width_;  // of all gates together
  const int64_t state_pitch_, product_pitch_;
  const Scratch<T> memory_;
};

}  // namespace

void recurrent_rows(const RecurrentPass& pass, int64_t first, int64_t rows) {
  if (pass.call.recurrent_kernel.dtype == float64) {
    RecurrentBlock<double>(pass, first, rows).run();
  } else {
    RecurrentBlock<float>(pass, first, rows).run();
  }
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(recurrent_rows);

namespace {

template <class T>
void run_recurrent(RecurrentPass pass) {
  const View& weights = pass.call.recurrent_kernel;
  const int64_t units = weights.dim(0);
  const int64_t width = weights.dim(1);
  const int64_t columns = pass.call.state_masks ? units : width;
  std::optional<PackedMatrix<T>> packed[4];
  for (int64_t part = 0; part * columns < width; ++part) {
    const Matrix<T> kernel{weights.as<const T>() + part * columns, width};
    pass.backward ? packed[part].emplace(columns, units, kernel.transposed())
                  : packed[part].emplace(units, columns, kernel);
  }
  pass.packed_kernels = packed;
  const double nanoseconds = (0.01 * units + 0.3) * width * pass.projected.dim(1);
  parallel_for(pass.projected.dim(0), nanoseconds, [&](int64_t begin, int64_t end) {
    constexpr int64_t kMostRows = 48;
    for (int64_t blocks = (end - begin + kMostRows - 1) / kMostRows; blocks > 0; --blocks) {
      const int64_t rows = (end - begin) / blocks;
      HWY_DYNAMIC_DISPATCH(recurrent_rows)(pass, begin, rows);
      begin += rows;
    }
  });
}

template <class T>
void recurrent_kernel_gradient(const RecurrentCall& call, const T* product_gradients, T* out) {
  const View& previous = call.record.previous;
  const int64_t batch = previous.dim(0);
  const int64_t steps = previous.dim(1);
  const int64_t units = previous.dim(2);
  const int64_t width = call.recurrent_kernel.dim(1);
  const T* states = previous.as<const T>();
  if (!call.state_masks) {
    return parallel_gemm<T>({units, width, batch * steps}, {states, 1, units},
                            {product_gradients, width}, {out, width});
  }
  const Scratch<T> masked(previous.count());
  for (int64_t column = 0; column < width; column += units) {
    const T* masks = static_cast<const T*>(call.state_masks) + column * batch;
    parallel_for(batch * steps, 0.3 * units, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const T* mask = masks + row / steps * units;
        for (int64_t i = 0; i < units; ++i)
          masked[row * units + i] = states[row * units + i] * mask[i];
      }
    });
    parallel_gemm<T>({units, units, batch * steps}, {masked.data(), 1, units},
                     {product_gradients + column, width}, {out + column, width});
  }
}

template <class T>
void run_recurrent_backward(const RecurrentCall& call, const RecurrentStates& final_gradients,
                            const RecurrentGradients& out) {
  const bool gru = call.kind == RecurrentKind::Gru;
  const int64_t batch = out.projected.dim(0);
  const int64_t bias_size = out.bias.count();
  const Scratch<T> products(gru ? out.projected.count() : 0);
  const Scratch<T> bias_parts(batch * bias_size);
  run_recurrent<T>({call, final_gradients, out.initial, true, out.projected, out.bias,
                    products.data(), bias_parts.data()});

  const T one = 1;
  gemm<T>({1, bias_size, batch}, {&one, 0, 0}, {bias_parts.data(), bias_size},
          {out.bias.as<T>(), bias_size});
  recurrent_kernel_gradient(call, gru ? products.data() : out.projected.as<T>(),
                            out.recurrent_kernel.as<T>());
}

}  // namespace

void recurrent_forward(const RecurrentCall& call, const View& projected, const View& bias,
                       const RecurrentStates& initial, const RecurrentStates& final) {
  const RecurrentPass pass{call, initial, final, false, projected, bias};
  bias.dtype == float64 ? run_recurrent<double>(pass) : run_recurrent<float>(pass);
}

void recurrent_backward(const RecurrentCall& call, const RecurrentStates& final_gradients,
                        const RecurrentGradients& gradients) {
  const auto run = gradients.bias.dtype == float64 ? run_recurrent_backward<double>
                                                   : run_recurrent_backward<float>;
  run(call, final_gradients, gradients);
}

}  // namespace ef::cpu
#endif
