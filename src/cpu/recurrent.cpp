// Rows of the batch never meet, so each thread takes its own through all the steps with no barrier
// and shares nothing. Only the recurrent product has to go step by step. The input's projection and
// its gradient, and the weights' gradients, are large products over a chunk of steps, which stays
// in the thread's cache. The record does not, so each step fetches what comes next.
#include "cpu/recurrent.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "cpu/elementwise.h"
#include "cpu/lookahead.h"
#include "cpu/recurrent_products.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

constexpr int64_t kMostBlockRows = 48;
/// Backward, every chunk also passes over the weights' gradients, which longer chunks do less
/// often.
constexpr int64_t kForwardChunkRows = 96;
constexpr int64_t kBackwardChunkRows = 132;
constexpr int64_t kRowsWorthPairing = 4;

template <class T>
struct ScratchRows : private Scratch<T>, PitchedRows<T> {
  ScratchRows(int64_t rows, int64_t columns)
      : Scratch<T>(rows * padded_pitch(columns)),
        PitchedRows<T>{Scratch<T>::data(), padded_pitch(columns)} {}
  using PitchedRows<T>::operator[];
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
        kernel_rows_(in_.kernel.dim(0)),
        units_(in_.recurrent_kernel.dim(0)),
        width_(in_.recurrent_kernel.dim(1)),
        group_width_(call.state_masks ? units_ : width_),
        block_(even_part(end - begin, kMostBlockRows)),
        chunk_(even_part(steps_, (backward ? kBackwardChunkRows : kForwardChunkRows) / block_)),
        bounded_(states_are_bounded()),
        h_(block_, units_),
        c_(block_, units_),
        masked_(block_, units_),
        sources_(chunk_ * block_, kernel_rows_ + (backward ? width_ / group_width_ * units_ : 0)),
        projected_(chunk_ * block_, width_),
        products_(!backward                         ? block_
                  : call.kind == RecurrentKind::Gru ? chunk_ * block_
                                                    : 0,
                  width_) {
    for (int64_t group = 0; group * group_width_ < width_; ++group) {
      const Matrix<T> columns{in_.recurrent_kernel.template as<const T>() + group * group_width_,
                              width_};
      prepare(recurrent_kernels_[group], units_, group_width_, columns, backward,
              bounded_ && block_ >= kRowsWorthPairing);
    }
  }

  void forward(const RecurrentStates& final) {
    prepare_kernel(false);
    for (first_ = begin_; first_ < end_; first_ += block_) {
      rows_ = std::min(block_, end_ - first_);
      load_states(in_.initial);
      for (int64_t start = 0; start < steps_; start += chunk_) {
        const int64_t count = std::min(chunk_, steps_ - start);
        project_inputs(start, count);
        for (int64_t step = start; step < start + count; ++step) {
          expect_step(step, final.sequence);
          if (step + 1 == start + count) expect_steps(in_.x, step + 1, chunk_);
          multiply_states();
          advance_cells(cell_step(step, step + 1, start, products_, in_.bias.template as<T>()));
          if (final.sequence.dim(1) > 0) copy_rows(h_, at_step(final.sequence, step), units_);
        }
      }
      store_states(final);
    }
  }

  /// `sums` gets this part's gradients of the kernel, the recurrent kernel and the bias, one
  /// under another. The bias's rows are not padded.
  void backward(const RecurrentStates& given, const RecurrentOperands& out, PitchedRows<T> sums) {
    const bool needs_input = out.x.dim(1) > 0;
    if (needs_input) prepare_kernel(true);
    T* const bias_sums = sums[kernel_rows_ + units_];
    std::fill_n(bias_sums, in_.bias.count(), T{0});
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
          retreat_cells(cell_step(step, step - 1, start, product, bias_sums));
          keep_sources(step, start);
          if (step > 0) expect_step(step - 1, given.sequence);
          if (step > 0 && !call_.projected) expect_steps(in_.x, step - 1, 1);
          add_state_gradients(product);
        }
        if (needs_input) write_input_gradients(start, stop - start, out.x);
        add_weight_gradients(stop - start, sums, std::exchange(started, true));
      }
      store_states(out.initial);
    }
    if (!started) std::fill(sums[0], bias_sums, T{0});
  }

 private:
  /// The size of the fewest equal parts of `total` that have at most `most` each.
  static int64_t even_part(int64_t total, int64_t most) {
    const int64_t parts = (total + most - 1) / most;
    return parts == 0 ? 1 : (total + parts - 1) / parts;
  }

  /// Whether every h is in [-1, 1]. Paired products would lose a small value beside a large one,
  /// so they are kept from other states, and from inputs, which can be of any size.
  bool states_are_bounded() const {
    const T* h = in_.initial.h.template as<const T>();
    return !call_.relu && std::all_of(h + begin_ * units_, h + end_ * units_,
                                      [](T value) { return value >= -1 && value <= 1; });
  }

  void prepare(std::optional<ReusedMatrix<T>>& slot, int64_t rows, int64_t columns,
               Matrix<T> matrix, bool transposed, bool may_pair) const {
    const int64_t uses = (end_ - begin_) * steps_;
    transposed ? slot.emplace(GemmSize{uses, rows, columns}, matrix.transposed(), may_pair)
               : slot.emplace(GemmSize{uses, columns, rows}, matrix, may_pair);
  }
  void prepare_kernel(bool transposed) {
    if (call_.projected) return;
    const Matrix<T> kernel{in_.kernel.template as<const T>(), width_};
    prepare(kernel_, features_, width_, kernel, transposed, false);
  }

  // The current block's rows of a tensor.
  PitchedRows<T> at_step(const View& sequence, int64_t step) const {
    const int64_t pitch = sequence.dim(1) * sequence.dim(2);
    return {sequence.as<T>() + first_ * pitch + step * sequence.dim(2), pitch};
  }
  /// For a tensor that has the batch as its second axis.
  PitchedRows<T> at_index(const void* data, int64_t index, int64_t size) const {
    return {static_cast<T*>(const_cast<void*>(data)) + (index * in_.x.dim(0) + first_) * size,
            size};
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

  /// If the recurrent product does not fetch the record, the cells do.
  bool looks_ahead() const { return recurrent_kernels_[0]->looks_ahead(); }
  /// Has the next recurrent product fetch the block's part of a sequence, as far as it goes.
  void expect_steps(const View& sequence, int64_t start, int64_t count) {
    if (!looks_ahead()) return;
    count = std::min(count, sequence.dim(1) - start);
    for (int64_t row = 0; count > 0 && row < rows_; ++row) {
      lookahead_.add(at_step(sequence, start)[row], count * sequence.dim(2));
    }
  }
  /// The same for one step of the record too.
  void expect_step(int64_t step, const View& sequence) {
    for (const View* record : {&call_.record.gates, &call_.record.extra, &call_.record.previous}) {
      expect_steps(*record, step, 1);
    }
    expect_steps(sequence, step, 1);
  }

  /// A chunk holds the block's rows for one step after another.
  void project_inputs(int64_t start, int64_t count) const {
    const PitchedRows<T> chunk = kernel_ ? sources_ : projected_;
    for (int64_t i = 0; i < count; ++i) {
      copy_rows(at_step(in_.x, start + i), chunk.from(i * rows_), features_);
    }
    if (kernel_) kernel_->multiply(count * rows_, sources_, projected_);
  }

  CellStep<T> cell_step(int64_t step, int64_t next, int64_t chunk_start, PitchedRows<T> product,
                        T* bias) const {
    return {.h = h_,
            .c = c_,
            .projected = projected_.from((step - chunk_start) * rows_),
            .product = product,
            .bias = bias,
            .previous = at_step(call_.record.previous, step),
            .gates = at_step(call_.record.gates, step),
            .extra = at_step(call_.record.extra, step),
            .steps_ahead = next >= 0 && next < steps_ && !looks_ahead() ? next - step : 0,
            .mask = {call_.mask ? call_.mask + first_ * steps_ + step : nullptr, steps_},
            .kind = call_.kind,
            .relu = call_.relu,
            .rows = rows_,
            .units = units_,
            .width = width_};
  }

  void multiply_states() {
    for (int64_t group = 0; group * group_width_ < width_; ++group) {
      if (call_.state_masks) {
        multiply_rows(RowProducts<T>{masked_, h_, state_mask(group), rows_, units_});
      }
      recurrent_kernels_[group]->multiply(rows_, call_.state_masks ? masked_ : h_,
                                          products_.from(0, group * units_), false, &lookahead_);
    }
    lookahead_.finish();
  }

  /// The transpose of multiply_states().
  void add_state_gradients(PitchedRows<T> product) {
    const bool masks = call_.state_masks != nullptr;
    for (int64_t group = 0; group * group_width_ < width_; ++group) {
      recurrent_kernels_[group]->multiply(rows_, product.from(0, group * units_),
                                          masks ? masked_ : h_, !masks, &lookahead_);
      if (masks) multiply_rows(RowProducts<T>{h_, masked_, state_mask(group), rows_, units_, true});
    }
    lookahead_.finish();
  }

  /// Adds to the chunk what the weights multiplied at this step.
  void keep_sources(int64_t step, int64_t chunk_start) const {
    const int64_t row = (step - chunk_start) * rows_;
    if (!call_.projected) copy_rows(at_step(in_.x, step), sources_.from(row), features_);
    const PitchedRows<T> previous = at_step(call_.record.previous, step);
    if (!call_.state_masks) return copy_rows(previous, sources_.from(row, kernel_rows_), units_);
    for (int64_t gate = 0; gate * units_ < width_; ++gate) {
      multiply_rows(RowProducts<T>{sources_.from(row, kernel_rows_ + gate * units_), previous,
                                   state_mask(gate), rows_, units_});
    }
  }

  void write_input_gradients(int64_t start, int64_t count, const View& out) const {
    const auto write = [&](int64_t rows, PitchedRows<T> from, PitchedRows<T> to) {
      if (kernel_) return kernel_->multiply(rows, from, to);
      for (int64_t row = 0; row < rows; ++row) std::copy_n(from[row], width_, to[row]);
    };
    // The chunk and the gradient order their rows differently: go along the longer axis.
    for (int64_t i = 0; count <= rows_ && i < count; ++i) {
      write(rows_, projected_.from(i * rows_), at_step(out, start + i));
    }
    for (int64_t row = 0; count > rows_ && row < rows_; ++row) {
      write(count, {projected_[row], rows_ * projected_.pitch},
            {at_step(out, start)[row], features_});
    }
  }

  void add_weight_gradients(int64_t count, PitchedRows<T> sums, bool adds) const {
    const int64_t terms = count * rows_;
    multiply_transposed<T>({kernel_rows_, width_, terms}, sources_, projected_,
                           {sums[0], sums.pitch, adds}, false);
    for (int64_t column = 0; column < width_; column += group_width_) {
      multiply_transposed<T>({units_, group_width_, terms}, sources_.from(0, kernel_rows_ + column),
                             product_gradients().from(0, column),
                             {sums[kernel_rows_] + column, sums.pitch, adds}, bounded_);
    }
  }

  const RecurrentCall& call_;
  const RecurrentOperands& in_;
  const int64_t begin_, end_;
  const int64_t steps_, features_;
  const int64_t kernel_rows_;  // the features, or none if x is projected
  const int64_t units_;
  const int64_t width_;        // of all gates together
  const int64_t group_width_;  // of the gates that see the same h
  const int64_t block_;        // rows at a time
  const int64_t chunk_;        // steps at a time
  const bool bounded_;
  // The states or, backward, their gradients.
  const ScratchRows<T> h_, c_, masked_;
  /// A chunk of x and, backward, beside it the h that each group of gates saw.
  const ScratchRows<T> sources_;
  const ScratchRows<T> projected_, products_;
  Lookahead lookahead_;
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
  const int64_t pitch = padded_pitch(out.kernel.dim(1));
  // After the bias, spare rows keep one thread's prefetcher out of the next one's sums.
  constexpr int64_t kSpareRows = 64;
  const int64_t rows = out.kernel.dim(0) + out.recurrent_kernel.dim(0) + kSpareRows;
  // Not scratch space: other threads write here, which would take this one's out of its cache.
  const size_t bytes = parts * rows * pitch * sizeof(T);
  const auto release = [bytes](void* memory) { deallocate(memory, bytes); };
  const std::unique_ptr<void, decltype(release)> memory(allocate(bytes), release);
  const auto sums = [&](int part) {
    return PitchedRows<T>{static_cast<T*>(memory.get()) + part * rows * pitch, pitch};
  };
  run_tasks(parts, [&](int part) {
    recurrent_part<T>(call, part, parts, true).backward(given, out, sums(part));
  });
  int64_t first_row = 0;
  for (const View* total : {&out.kernel, &out.recurrent_kernel, &out.bias}) {
    const int64_t height = total == &out.bias ? 1 : total->dim(0);
    const int64_t width = total == &out.bias ? total->count() : total->dim(1);
    parallel_for(height, 0.2 * parts * width, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        T* const to = total->as<T>() + row * width;
        std::copy_n(sums(0)[first_row + row], width, to);
        for (int part = 1; part < parts; ++part) {
          accumulate(dtype_of<T>(), to, sums(part)[first_row + row], width);
        }
      }
    });
    first_row += height;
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
