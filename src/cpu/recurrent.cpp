// Rows of the batch never meet, so each thread takes its own through all the steps with no barrier
// and shares nothing. Only the recurrent product has to go step by step. The input's projection and
// its gradient, and the weights' gradients, are large products over a chunk of steps, which stays
// in the thread's cache.
#include "cpu/recurrent.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "cpu/elementwise.h"
#include "cpu/gemm.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

constexpr int64_t kMostBlockRows = 48;
/// Backward, every chunk also passes over the weights' gradients, which longer chunks do less
/// often.
constexpr int64_t kForwardChunkRows = 96;
constexpr int64_t kBackwardChunkRows = 192;

/// A right operand, which is packed if enough rows will use it.
template <class T>
class ReusedMatrix {
 public:
  ReusedMatrix(int64_t k, int64_t n, Matrix<T> b, int64_t uses) : k_(k), n_(n), b_(b) {
    if (uses >= 8) packed_.emplace(k, n, b);
  }
  void multiply(int64_t m, PitchedRows<T> a, PitchedRows<T> c, bool accumulate = false) const {
    if (packed_) return packed_->multiply(m, {a.data, a.pitch}, {c.data, c.pitch, accumulate});
    gemm<T>({m, n_, k_}, {a.data, a.pitch}, b_, {c.data, c.pitch, accumulate});
  }

 private:
  int64_t k_, n_;
  Matrix<T> b_;
  std::optional<PackedMatrix<T>> packed_;
};

template <class T>
struct ScratchRows : private Scratch<T>, PitchedRows<T> {
  ScratchRows(int64_t rows, int64_t columns)
      : Scratch<T>(rows * padded_pitch(columns)),
        PitchedRows<T>{Scratch<T>::data(), padded_pitch(columns)} {}
  using PitchedRows<T>::operator[];
};

/// Where a thread sums its part of the weights' gradients.
template <class T>
struct WeightSums {
  T* kernel;
  T* recurrent_kernel;
  T* bias;
};

/// One thread's rows, which it takes a block at a time.
template <class T>
class RecurrentPart {
 public:
  RecurrentPart(const RecurrentCall& call, int64_t begin, int64_t end, bool backward)
      : call_(call),
        in_(call.operands),
        begin_(begin),
        end_(end),
        steps_(in_.x.dim(1)),
        features_(in_.x.dim(2)),
        units_(in_.recurrent_kernel.dim(0)),
        width_(in_.recurrent_kernel.dim(1)),
        group_width_(call.state_masks ? units_ : width_),
        block_(even_part(end - begin, kMostBlockRows)),
        chunk_(even_part(steps_, (backward ? kBackwardChunkRows : kForwardChunkRows) / block_)),
        h_(block_, units_),
        c_(block_, units_),
        masked_(block_, units_),
        sources_(chunk_ * block_, std::max(features_, units_)),
        projected_(chunk_ * block_, width_),
        products_(!backward                         ? block_
                  : call.kind == RecurrentKind::Gru ? chunk_ * block_
                                                    : 0,
                  width_) {
    for (int64_t group = 0; group * group_width_ < width_; ++group) {
      const Matrix<T> columns{in_.recurrent_kernel.template as<const T>() + group * group_width_,
                              width_};
      prepare(recurrent_kernels_[group], units_, group_width_, columns, backward);
    }
  }

  void forward(const RecurrentStates& final) {
    prepare_kernel(false);
    for (first_ = begin_; first_ < end_; first_ += block_) {
      rows_ = std::min(block_, end_ - first_);
      load_states(in_.initial);
      for (int64_t start = 0; start < steps_; start += chunk_) {
        const int64_t count = std::min(chunk_, steps_ - start);
        gather_inputs(start, count, kernel_ ? sources_ : projected_);
        if (kernel_) kernel_->multiply(count * rows_, sources_, projected_);
        for (int64_t step = start; step < start + count; ++step) {
          multiply_states();
          advance_cells(cell_step(step, step + 1, start, products_, in_.bias.template as<T>()));
          if (final.sequence.dim(1) > 0) copy_rows(h_, at_step(final.sequence, step), units_);
        }
      }
      store_states(final);
    }
  }

  void backward(const RecurrentStates& given, const RecurrentOperands& out, WeightSums<T> sums) {
    const bool needs_input = out.x.dim(1) > 0;
    if (needs_input) prepare_kernel(true);
    std::fill_n(sums.bias, in_.bias.count(), T{0});
    // The first chunk's products start the sums.
    bool started = false;
    for (first_ = begin_; first_ < end_; first_ += block_) {
      rows_ = std::min(block_, end_ - first_);
      load_states(given);
      for (int64_t stop = steps_; stop > 0; stop -= chunk_) {
        const int64_t start = std::max<int64_t>(stop - chunk_, 0);
        for (int64_t step = stop - 1; step >= start; --step) {
          for (int64_t row = 0; given.sequence.dim(1) > 0 && row < rows_; ++row) {
            accumulate(dtype_of<T>(), h_[row], at_step(given.sequence, step)[row], units_);
          }
          const PitchedRows<T> product = product_gradients().from((step - start) * rows_);
          retreat_cells(cell_step(step, step - 1, start, product, sums.bias));
          add_state_gradients(product);
        }
        if (needs_input) scatter_input_gradients(start, stop - start, out.x);
        add_weight_gradients(start, stop - start, sums, std::exchange(started, true));
      }
      store_states(out.initial);
    }
    if (started) return;
    std::fill_n(sums.kernel, in_.kernel.count(), T{0});
    std::fill_n(sums.recurrent_kernel, in_.recurrent_kernel.count(), T{0});
  }

 private:
  /// The size of the fewest equal parts of `total` that have at most `most` each.
  static int64_t even_part(int64_t total, int64_t most) {
    const int64_t parts = (total + most - 1) / most;
    return parts == 0 ? 1 : (total + parts - 1) / parts;
  }

  void prepare(std::optional<ReusedMatrix<T>>& slot, int64_t rows, int64_t columns,
               Matrix<T> matrix, bool transposed) const {
    const int64_t uses = (end_ - begin_) * steps_;
    transposed ? slot.emplace(columns, rows, matrix.transposed(), uses)
               : slot.emplace(rows, columns, matrix, uses);
  }
  void prepare_kernel(bool transposed) {
    if (call_.projected) return;
    prepare(kernel_, features_, width_, {in_.kernel.template as<const T>(), width_}, transposed);
  }

  // The current block's rows of a tensor.
  PitchedRows<T> at_step(const View& sequence, int64_t step) const {
    const int64_t size = sequence.dim(2);
    return {sequence.as<T>() + (first_ * steps_ + step) * size, steps_ * size};
  }
  /// For a tensor that has the batch as its second axis.
  PitchedRows<T> at_index(const void* data, int64_t index, int64_t size) const {
    return {static_cast<T*>(const_cast<void*>(data)) + (index * in_.x.dim(0) + first_) * size,
            size};
  }
  PitchedRows<T> recorded(const View& record, int64_t step) const {
    return at_index(record.data, step, record.dim(2));
  }
  PitchedRows<T> state_mask(int64_t gate) const {
    return at_index(call_.state_masks, gate, units_);
  }
  PitchedRows<T> product_gradients() const {
    return call_.kind == RecurrentKind::Gru ? products_ : projected_;
  }

  void copy_rows(PitchedRows<T> from, PitchedRows<T> to, int64_t columns) const {
    for (int64_t row = 0; row < rows_; ++row) std::copy_n(from[row], columns, to[row]);
  }
  void load_states(const RecurrentStates& states) const {
    copy_rows(at_index(states.h.data, 0, units_), h_, units_);
    copy_rows(at_index(states.c.data, 0, states.c.dim(1)), c_, states.c.dim(1));
  }
  void store_states(const RecurrentStates& states) const {
    copy_rows(h_, at_index(states.h.data, 0, units_), units_);
    copy_rows(c_, at_index(states.c.data, 0, states.c.dim(1)), states.c.dim(1));
  }
  /// A chunk holds the block's rows for one step after another.
  void gather_inputs(int64_t start, int64_t count, PitchedRows<T> chunk) const {
    for (int64_t row = 0; row < rows_; ++row) {
      for (int64_t i = 0; i < count; ++i) {
        std::copy_n(at_step(in_.x, start + i)[row], features_, chunk[i * rows_ + row]);
      }
    }
  }

  CellStep<T> cell_step(int64_t step, int64_t next, int64_t chunk_start, PitchedRows<T> product,
                        T* bias) const {
    return {.h = h_,
            .c = c_,
            .projected = projected_.from((step - chunk_start) * rows_),
            .product = product,
            .bias = bias,
            .previous = recorded(call_.record.previous, step),
            .gates = recorded(call_.record.gates, step),
            .extra = recorded(call_.record.extra, step),
            .rows_ahead = (next >= 0 && next < steps_ ? next - step : 0) * in_.x.dim(0),
            .mask = {call_.mask ? call_.mask + first_ * steps_ + step : nullptr, steps_},
            .kind = call_.kind,
            .relu = call_.relu,
            .rows = rows_,
            .units = units_};
  }

  void multiply_states() const {
    if (!call_.state_masks) return recurrent_kernels_[0]->multiply(rows_, h_, products_);
    for (int64_t gate = 0; gate * units_ < width_; ++gate) {
      multiply_rows(RowProducts<T>{masked_, h_, state_mask(gate), rows_, units_});
      recurrent_kernels_[gate]->multiply(rows_, masked_, products_.from(0, gate * units_));
    }
  }

  /// The transpose of multiply_states().
  void add_state_gradients(PitchedRows<T> product) const {
    if (!call_.state_masks) return recurrent_kernels_[0]->multiply(rows_, product, h_, true);
    for (int64_t gate = 0; gate * units_ < width_; ++gate) {
      recurrent_kernels_[gate]->multiply(rows_, product.from(0, gate * units_), masked_);
      multiply_rows(RowProducts<T>{h_, masked_, state_mask(gate), rows_, units_, true});
    }
  }

  void scatter_input_gradients(int64_t start, int64_t count, const View& out) const {
    if (kernel_) kernel_->multiply(count * rows_, projected_, sources_);
    const PitchedRows<T> chunk = kernel_ ? sources_ : projected_;
    for (int64_t row = 0; row < rows_; ++row) {
      for (int64_t i = 0; i < count; ++i) {
        std::copy_n(chunk[i * rows_ + row], features_, at_step(out, start + i)[row]);
      }
    }
  }

  void add_weight_gradients(int64_t start, int64_t count, WeightSums<T> sums, bool adds) const {
    const auto add = [&](int64_t rows, int64_t columns, PitchedRows<T> gradients, T* total) {
      gemm<T>({rows, columns, count * rows_}, {sources_[0], 1, sources_.pitch},
              {gradients.data, gradients.pitch}, {total, width_, adds});
    };
    if (!call_.projected) {
      gather_inputs(start, count, sources_);
      add(features_, width_, projected_, sums.kernel);
    }
    for (int64_t column = 0; column < width_; column += group_width_) {
      for (int64_t i = 0; i < count; ++i) {
        const PitchedRows<T> previous = recorded(call_.record.previous, start + i);
        const PitchedRows<T> seen = sources_.from(i * rows_);
        if (call_.state_masks) {
          multiply_rows(RowProducts<T>{seen, previous, state_mask(column / units_), rows_, units_});
        } else {
          copy_rows(previous, seen, units_);
        }
      }
      add(units_, group_width_, product_gradients().from(0, column),
          sums.recurrent_kernel + column);
    }
  }

  const RecurrentCall& call_;
  const RecurrentOperands& in_;
  const int64_t begin_, end_;
  const int64_t steps_, features_, units_;
  const int64_t width_;        // of all gates together
  const int64_t group_width_;  // of the gates that see the same h
  const int64_t block_;        // rows at a time
  const int64_t chunk_;        // steps at a time
  // The states or, backward, their gradients.
  const ScratchRows<T> h_, c_, masked_;
  const ScratchRows<T> sources_;  // a chunk of x or of h
  const ScratchRows<T> projected_, products_;
  std::optional<ReusedMatrix<T>> kernel_, recurrent_kernels_[4];
  int64_t first_ = 0, rows_ = 0;  // the current block
};

int recurrent_parts(const RecurrentOperands& in) {
  const double per_step =
      0.01 * static_cast<double>(in.kernel.count() + in.recurrent_kernel.count()) +
      0.3 * static_cast<double>(in.recurrent_kernel.dim(1));
  const int worthwhile = worthwhile_parts(per_step * static_cast<double>(in.x.count(0, 2)));
  return static_cast<int>(std::clamp<int64_t>(in.x.dim(0), 1, worthwhile));
}

template <class T>
RecurrentPart<T> recurrent_part(const RecurrentCall& call, int part, int parts, bool backward) {
  const int64_t batch = call.operands.x.dim(0);
  return {call, batch * part / parts, batch * (part + 1) / parts, backward};
}

template <class T>
void run_recurrent_forward(const RecurrentCall& call, const RecurrentStates& final) {
  const int parts = recurrent_parts(call.operands);
  run_tasks(parts, [&](int part) { recurrent_part<T>(call, part, parts, false).forward(final); });
}

template <class T>
void run_recurrent_backward(const RecurrentCall& call, const RecurrentStates& given,
                            const RecurrentOperands& out) {
  const int parts = recurrent_parts(call.operands);
  const View* const totals[] = {&out.kernel, &out.recurrent_kernel, &out.bias};
  int64_t starts[4] = {};
  for (int i = 0; i < 3; ++i) starts[i + 1] = starts[i] + padded_pitch(totals[i]->count());
  const Scratch<T> others((parts - 1) * starts[3]);
  const auto sums = [&](int part, int i) {
    return part == 0 ? totals[i]->as<T>() : &others[(part - 1) * starts[3] + starts[i]];
  };
  run_tasks(parts, [&](int part) {
    recurrent_part<T>(call, part, parts, true)
        .backward(given, out, {sums(part, 0), sums(part, 1), sums(part, 2)});
  });
  for (int i = 0; i < 3; ++i) {
    parallel_for(totals[i]->count(), 0.2 * (parts - 1), [&](int64_t begin, int64_t end) {
      for (int part = 1; part < parts; ++part) {
        accumulate(dtype_of<T>(), sums(0, i) + begin, sums(part, i) + begin, end - begin);
      }
    });
  }
}

}  // namespace

void recurrent_forward(const RecurrentCall& call, const RecurrentStates& final) {
  final.h.dtype == float64 ? run_recurrent_forward<double>(call, final)
                           : run_recurrent_forward<float>(call, final);
}

void recurrent_backward(const RecurrentCall& call, const RecurrentStates& final_gradients,
                        const RecurrentOperands& gradients) {
  gradients.x.dtype == float64 ? run_recurrent_backward<double>(call, final_gradients, gradients)
                               : run_recurrent_backward<float>(call, final_gradients, gradients);
}

}  // namespace ef::cpu
