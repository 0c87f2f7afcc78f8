#include "eagerflow/nn/layers/conv_lstm.h"

#include "eagerflow/ops/convolution.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/dropout.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/normalization.h"
#include "nn/layers/cell_protocol.h"
#include "nn/layers/support.h"

namespace ef {
namespace {

class ConvLSTMCell final : public RecurrentCell {
 public:
  using RecurrentCell::RecurrentCell;

  void build(const Shape& input_shape) override {
    const CellOptions& o = settings.cell;
    const int axes = static_cast<int>(settings.kernel_size.size());
    check_input_rank(input_shape, axes + 2);
    const int channels = channel_axis(convolving.data_format);
    const auto kernel_shape = [&](int64_t inputs) {
      Shape shape(settings.kernel_size);
      shape.append(Shape{inputs, Dim(settings.filters) * 4});
      return shape;
    };
    kernel = add_weight({"kernel", kernel_shape(known_size(input_shape, channels)),
                         o.kernel_initializer, o.kernel_regularizer, o.kernel_constraint});
    recurrent_kernel =
        add_weight({"recurrent_kernel", kernel_shape(settings.filters), o.recurrent_initializer,
                    o.recurrent_regularizer, o.recurrent_constraint});
    if (o.use_bias) {
      bias = add_weight({"bias",
                         {kernel.shape()[-1]},
                         o.bias_initializer,
                         o.bias_regularizer,
                         o.bias_constraint});
      const Slice forget{settings.filters, 2 * settings.filters};
      if (o.unit_forget_bias) bias.assign(strided_slice_update(bias, {forget}, ones({}, dtype())));
    }
    stream_.seed(o.seed);

    state_shape_ = input_shape;
    state_shape_.set(channels < 0 ? axes + 1 : 1, settings.filters);
    for (int i = 0; i < axes; ++i) {
      const int axis = first_spatial_axis(convolving.data_format) + i;
      const Window window{settings.kernel_size[i], settings.strides[i], settings.dilation_rate[i],
                          convolving.padding};
      state_shape_.set(axis,
                       place_window("ConvLSTM", known_size(input_shape, axis), window).outputs);
    }
  }

  Nest initial_states(const Dim& batch) override {
    if (!kernel.defined())
      fail(ErrorKind::Value, "The states' shape is unknown until it is built.");
    Shape shape = state_shape_;
    shape.set(0, batch);
    return {zeros(shape, dtype()), zeros(shape, dtype())};
  }

  Step step(const Nest& inputs, const Nest& states) override {
    const CellOptions& o = settings.cell;
    const int channels = channel_axis(convolving.data_format);
    Tensor z = convolution(dropped(cast(inputs, dtype()), o.dropout, 0), read(kernel), convolving) +
               convolution(dropped(states[0], o.recurrent_dropout, 1), read(recurrent_kernel),
                           {.padding = Padding::Same, .data_format = convolving.data_format});
    if (bias.defined()) z = bias_add(z, bias, channels);
    const std::vector<Tensor> gates = split(z, 4, channels);
    const Tensor carry = o.recurrent_activation(gates[1]) * states[1].tensor() +
                         o.recurrent_activation(gates[0]) * o.activation(gates[2]);
    const Tensor output = o.recurrent_activation(gates[3]) * o.activation(carry);
    return {output, {output, carry}};
  }

  void visit_handles(HandleVisitor visit) override {
    RecurrentCell::visit_handles(visit);
    FieldList list;
    settings.cell.list_fields(list, CellKind::Lstm);
    for (const Field& field : list.fields()) field.type->visit(field.address, visit);
  }

  ConvLSTMOptions settings;
  ConvolutionOptions convolving;
  Variable kernel, recurrent_kernel, bias;
  EF_ATTRIBUTES(RecurrentCell, kernel, recurrent_kernel, bias)

 private:
  /// Every step of a sequence gets the same key, and so the same mask.
  Tensor dropped(const Tensor& x, double rate, int purpose) {
    if (!training() || rate == 0) return x;
    return dropout(x, rate, fold_in(SequenceKeys::key_of(*this, stream_), purpose));
  }

  Shape state_shape_;
  LayerStream stream_{*this};
};

}  // namespace

void ConvLSTM::list_options(FieldList& fields) {
  ConvLSTMOptions& o = options_;
  fields.add("filters, kernel_size, strides, padding, data_format, dilation_rate", o.filters,
             o.kernel_size, o.strides, o.padding, o.data_format, o.dilation_rate);
  o.cell.list_fields_after_units(fields, CellKind::Lstm);
  sequence_.list_fields(fields);
  SequenceLayer::list_options(fields);  // NOLINT(bugprone-parent-virtual-call): the cell is its own
}

void ConvLSTM::configure() {
  ConvLSTMOptions& o = options_;
  const int rank = spatial_rank();
  check_positive_option(*this, "filters", o.filters);
  check_sizes(*this, "kernel_size", o.kernel_size, rank);
  const ConvolutionOptions convolving{
      .strides = check_sizes(*this, "strides", o.strides, rank),
      .padding = static_cast<Padding>(check_choice(*this, "padding", o.padding, {"valid", "same"})),
      .dilations = check_sizes(*this, "dilation_rate", o.dilation_rate, rank),
      .data_format = check_data_format(*this, o.data_format)};
  o.cell.check_rates(*this);
  if (!cell_) cell_ = make<ConvLSTMCell>(LayerOptions{.name = "conv_lstm_cell"});
  RNN::configure();
  auto* cell = dynamic_cast<ConvLSTMCell*>(cell_.get());
  if (!cell) return;
  cell->settings = o;
  cell->convolving = convolving;
  cell->set_options(Value::dict({{"dtype", to_value(dtype())}, {"trainable", trainable()}}));
}

void register_conv_lstm_layers() {
  register_class<ConvLSTMCell>("ConvLSTMCell");
  register_class<ConvLSTM1D>("ConvLSTM1D");
  register_class<ConvLSTM2D>("ConvLSTM2D");
  register_class<ConvLSTM3D>("ConvLSTM3D");
}

}  // namespace ef
