#include "eagerflow/autodiff/tape.h"

#include <algorithm>
#include <cstring>

#include "autodiff/jacobian_request.h"
#include "autodiff/record.h"
#include "core/fail.h"
#include "core/storage.h"
#include "eagerflow/core/host.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/step.h"
#include "runtime/thread_context.h"

namespace ef {
namespace {

/// The record of this thread's last small tape, whose arrays the next tape takes over.
thread_local std::unique_ptr<GradientRecord> spare_record;

void check_targets(Inputs targets, Inputs output_gradients) {
  for (const Tensor& target : targets) {
    if (!target.defined()) fail(ErrorKind::Type, "gradient: a target is None, not a tensor.");
  }
  if (!output_gradients.empty() && output_gradients.size() != targets.size()) {
    fail(ErrorKind::Value, "gradient: there are {} output gradients for {} targets.",
         output_gradients.size(), targets.size());
  }
  for (size_t i = 0; i < output_gradients.size(); ++i) {
    const Tensor& weight = output_gradients[i];
    if (weight.defined() && is_floating(targets[i].dtype()) &&
        weight.dtype() != targets[i].dtype()) {
      fail("gradient: an output gradient holds {}, but its target holds {}.", weight.dtype(),
           targets[i].dtype());
    }
  }
}

/// The tensors of one shape that hold a single 1. They are windows on one row, so they cost no op.
class UnitTensors {
 public:
  UnitTensors(const Shape& shape, DType dtype)
      : type_{dtype, shape},
        half_bytes_(checked_bytes(dtype, shape)),
        row_(Buffer::allocate(2 * half_bytes_ + item_size(dtype))) {
    std::memset(row_->data(), 0, 2 * half_bytes_);
    std::memcpy(middle(), Tensor::integer(1, dtype).view().data, item_size(dtype));
  }

  Tensor with_one_at(int64_t element) const {
    return Tensor::share(type_.dtype, type_.shape, row_,
                         middle() - element * item_size(type_.dtype));
  }

 private:
  std::byte* middle() const { return static_cast<std::byte*>(row_->data()) + half_bytes_; }

  TensorType type_;
  size_t half_bytes_;
  Ref<Buffer> row_;
};

/// A graph's gradients for the sources that are `wanted`; undefined for the others.
std::vector<Tensor> symbolic_gradients(GraphBuilder& builder, Inputs targets,
                                       Inputs output_gradients, std::span<const Source> sources,
                                       const std::vector<bool>& wanted, const TrackedIds* tracked) {
  std::vector<Tensor> tensors;
  std::vector<Variable> variables;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (wanted[i] && sources[i].tensor().defined()) tensors.push_back(sources[i].tensor());
    if (wanted[i] && sources[i].variable().defined()) variables.push_back(sources[i].variable());
  }
  std::vector<Tensor> results(sources.size());
  if (tensors.empty() && variables.empty()) return results;
  const std::vector<Tensor> found =
      builder.add_gradients(targets, output_gradients, tensors, variables, tracked);
  size_t next_of_tensor = 0;
  size_t next_of_variable = tensors.size();
  for (size_t i = 0; i < sources.size(); ++i) {
    if (wanted[i])
      results[i] = found[sources[i].tensor().defined() ? next_of_tensor++ : next_of_variable++];
  }
  return results;
}

void fill_unconnected(std::vector<Tensor>& gradients, std::span<const Source> sources,
                      Unconnected unconnected) {
  for (size_t i = 0; unconnected == Unconnected::Zero && i < sources.size(); ++i) {
    if (gradients[i].defined()) continue;
    const Source& source = sources[i];
    gradients[i] =
        zeros_like(source.tensor().defined() ? source.tensor() : source.variable().value());
  }
}

}  // namespace

class GradientTape::Impl {
 public:
  explicit Impl(const TapeOptions& options)
      : record(spare_record ? std::move(spare_record) : std::make_unique<GradientRecord>()),
        persistent(options.persistent) {
    record->watch_accessed_variables = options.watch_accessed_variables;
  }

  ~Impl() {
    if (recording_on && recording_on != this_thread_context) {
      // Another thread still shows its ops to the record, so that has to outlive the tape.
      [[maybe_unused]] const GradientRecord* abandoned = record.release();
      return;
    }
    stop();
    if (!record->is_small()) return;
    record->clear();
    spare_record = std::move(record);
  }

  void stop() {
    if (recording_on && recording_on != this_thread_context) {
      fail(ErrorKind::Runtime, "a tape can be stopped only by the thread that started it.");
    }
    if (std::exchange(recording_on, nullptr)) remove_observer(record.get());
  }

  /// Runs `passes`, which may differentiate many times. That is the one use of a tape that is not
  /// persistent.
  template <class Passes>
  auto use(const Passes& passes) {
    struct Busy {
      std::atomic<int>& count;
      ~Busy() { --count; }
    } const busy{passes_running};
    ++passes_running;
    if (persistent) return passes();
    if (used) {
      fail(ErrorKind::Runtime,
           "a GradientTape that is not persistent gives one set of gradients or Jacobians. Make it "
           "with persistent=True to get more.");
    }
    stop();
    used = true;
    auto result = passes();
    record->forget_ops();
    return result;
  }

  std::vector<Tensor> differentiate(Inputs targets, Inputs output_gradients,
                                    std::span<const Source> sources, bool last_pass) {
    if (GraphBuilder* builder = builder_for(targets)) {
      const auto tracks = [&](uint64_t id) { return record->tracks(id); };
      const TrackedIds tracked = tracks;
      return symbolic_gradients(*builder, targets, output_gradients, sources,
                                record->connected(targets, sources), &tracked);
    }
    return record->backward(targets, output_gradients, sources, last_pass && !persistent);
  }

  void report_escapes(const std::vector<Tensor>& gradients, std::span<const Source> sources) const {
    for (size_t i = 0; i < sources.size(); ++i) {
      const std::string line = gradients[i].defined() ? "" : record->escape_line(sources[i]);
      if (line.empty()) continue;
      const Variable& variable = sources[i].variable();
      return host().report(fmt::format(
          "the gradient for {} is None. A value that depends on it left for NumPy or Python at {}, "
          "and gradients cannot follow it there. Compute that part with tensor ops.",
          variable.defined() ? fmt::format("'{}'", variable.name()) : "a watched tensor", line));
    }
  }

  /// For each source, its gradients for each element of `target`'s last axes from `first_axis` on,
  /// stacked along a new axis `first_axis`. All of the axes before that are differentiated at once.
  std::vector<Tensor> stacked_gradients(const Tensor& target, std::span<const Source> sources,
                                        int first_axis, Unconnected unconnected) {
    const auto is_sized = [](const Source& source) { return source.type().shape.fully_known(); };
    const bool sized = target.shape().fully_known() && std::ranges::all_of(sources, is_sized);
    if (target.is_symbolic() && !sized)
      return jacobian_node(target, sources, first_axis, unconnected);
    const Shape inner = target.shape().subshape(first_axis, target.rank());
    const int64_t count = inner.size().value();
    std::vector<std::vector<Tensor>> parts(sources.size());
    const UnitTensors units(inner, target.dtype());
    for (int64_t element = 0; element < count; ++element) {
      host().check_interrupt();
      Tensor seed = units.with_one_at(element);
      if (first_axis > 0) seed = broadcast_to(seed, target.shape());
      std::vector<Tensor> gradients = differentiate({&target, 1}, {&seed, 1}, sources, false);
      if (element == 0) report_escapes(gradients, sources);
      for (size_t i = 0; i < sources.size(); ++i) parts[i].push_back(std::move(gradients[i]));
    }
    const std::vector<bool> connected = record->connected({&target, 1}, sources);
    std::vector<Tensor> results(sources.size());
    for (size_t i = 0; i < sources.size(); ++i) {
      const TensorType source = sources[i].type();
      const Shape shape = jacobian_shape(target.shape(), source.shape, first_axis);
      if (count > 0 && parts[i][0].defined()) {
        results[i] = reshape(stack(parts[i], first_axis), shape);
      } else if (unconnected == Unconnected::Zero || (count == 0 && connected[i])) {
        results[i] = zeros(shape, source.dtype);
      }
    }
    return results;
  }

  std::vector<Tensor> jacobian_node(const Tensor& target, std::span<const Source> sources,
                                    int batch_axes, Unconnected unconnected) {
    const Tensor request = jacobian_request(batch_axes);
    std::vector<Tensor> results = differentiate({&target, 1}, {&request, 1}, sources, false);
    for (size_t i = 0; unconnected == Unconnected::Zero && i < sources.size(); ++i) {
      if (results[i].defined()) continue;
      const TensorType source = sources[i].type();
      results[i] = zeros(jacobian_shape(target.shape(), source.shape, batch_axes), source.dtype);
    }
    return results;
  }

  std::unique_ptr<GradientRecord> record;
  const bool persistent;
  bool used = false;
  std::atomic<int> passes_running = 0;
  ThreadContext* recording_on = nullptr;
};

GradientTape::GradientTape(TapeOptions options) : impl_(std::make_unique<Impl>(options)) {
  if (options.start) start();
}

GradientTape::~GradientTape() = default;

void GradientTape::start() {
  if (recording()) fail(ErrorKind::Value, "the tape is already recording.");
  if (impl_->used) reset();
  add_observer(impl_->record.get());
  impl_->recording_on = this_thread_context;
}

void GradientTape::stop() { impl_->stop(); }
bool GradientTape::recording() const { return impl_->recording_on != nullptr; }
bool GradientTape::persistent() const { return impl_->persistent; }

void GradientTape::reset() {
  if (impl_->passes_running > 0) {
    fail(ErrorKind::Runtime, "a tape cannot be reset or restarted while it computes a gradient.");
  }
  impl_->record->clear();
  impl_->used = false;
}

void GradientTape::watch(const Source& source) { impl_->record->watch(source); }

std::vector<Variable> GradientTape::watched_variables() const {
  return impl_->record->watched_variables();
}

std::vector<Tensor> GradientTape::gradient(Inputs targets, std::span<const Source> sources,
                                           Inputs output_gradients, Unconnected unconnected) {
  check_targets(targets, output_gradients);
  std::vector<Tensor> gradients = impl_->use([&] {
    std::vector<Tensor> found = impl_->differentiate(targets, output_gradients, sources, true);
    impl_->report_escapes(found, sources);
    return found;
  });
  fill_unconnected(gradients, sources, unconnected);
  return gradients;
}

std::vector<Tensor> GradientTape::gradient(const Tensor& target,
                                           const std::vector<Variable>& sources) {
  return gradient({&target, 1}, std::vector<Source>(sources.begin(), sources.end()));
}

Tensor GradientTape::gradient(const Tensor& target, const Source& source) {
  return gradient({&target, 1}, {&source, 1})[0];
}

std::vector<Tensor> GradientTape::jacobian(const Tensor& target, std::span<const Source> sources,
                                           Unconnected unconnected) {
  check_targets({&target, 1}, {});
  return impl_->use([&] { return impl_->stacked_gradients(target, sources, 0, unconnected); });
}

Tensor GradientTape::jacobian(const Tensor& target, const Source& source) {
  return jacobian(target, {&source, 1})[0];
}

Tensor GradientTape::batch_jacobian(const Tensor& target, const Source& source,
                                    Unconnected unconnected) {
  check_targets({&target, 1}, {});
  const Shape shape = source.type().shape;
  if (target.rank() < 2 || shape.rank() < 2 || differ(target.dim(0), shape[0])) {
    fail(ErrorKind::Value,
         "batch_jacobian: the target and the source need two or more axes and the same first size, "
         "but their shapes are {} and {}.",
         target.shape(), shape);
  }
  return impl_->use([&] {
    return impl_->stacked_gradients(target, {&source, 1}, 1, unconnected);
  })[0];
}

std::vector<Tensor> gradients(Inputs targets, std::span<const Source> sources,
                              Inputs output_gradients, Unconnected unconnected, Inputs stops) {
  check_targets(targets, output_gradients);
  std::vector<Tensor> found;
  if (GraphBuilder* builder = builder_for(targets)) {
    const auto passes = [&](uint64_t id) {
      return std::ranges::find(stops, id, &Tensor::id) == stops.end();
    };
    const TrackedIds tracked = passes;
    found = symbolic_gradients(*builder, targets, output_gradients, sources,
                               std::vector<bool>(sources.size(), true), &tracked);
  } else {
    if (!thread_context().recording) {
      fail(ErrorKind::Runtime,
           "tf.gradients works only in a graph or inside tf.function, not where ops run at once. "
           "Use tf.GradientTape.");
    }
    GradientRecord record;
    for (const Source& source : sources) record.watch(source);
    const uint64_t first_id_after_gap = replay_pending_ops(record);
    const auto is_older = [&](const Source& source) { return source.id() < first_id_after_gap; };
    if (std::any_of(sources.begin(), sources.end(), is_older)) {
      fail(ErrorKind::Runtime,
           "tf.gradients cannot see the ops that ran before a value was read in this function, or "
           "before it grew too long, and a gradient may pass through them. Use tf.GradientTape.");
    }
    found = record.backward(targets, output_gradients, sources, true, stops);
  }
  fill_unconnected(found, sources, unconnected);
  return found;
}

}  // namespace ef
