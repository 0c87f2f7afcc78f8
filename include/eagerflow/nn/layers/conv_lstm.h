// LSTMs whose products are convolutions, over (batch, time, spatial..., channels) sequences.
#pragma once

#include "eagerflow/nn/layers/recurrent.h"

namespace ef {

struct ConvLSTMOptions {
  static constexpr int kRequired = 2;
  int64_t filters = 0;
  Ints kernel_size;
  /// These four concern the input's convolution. That of the state keeps its shape.
  Ints strides = 1;
  std::string padding = "valid";
  std::optional<std::string> data_format;
  Ints dilation_rate = 1;
  /// As for an LSTM. Its `units` are not used.
  CellOptions cell;
};

class ConvLSTM : public RNN {
 public:
  using Options = ConvLSTMOptions;

  explicit ConvLSTM(ConvLSTMOptions options = {}, SequenceOptions sequence = {},
                    LayerOptions common = {})
      : RNN({}, sequence, std::move(common)), options_(std::move(options)) {}

  const ConvLSTMOptions& options() const { return options_; }
  void list_options(FieldList& fields) override;
  void configure() override;
  EF_ATTRIBUTES(RNN, cell_)

 protected:
  virtual int spatial_rank() const = 0;

 private:
  ConvLSTMOptions options_;
};

using ConvLSTM1D = WithRank<ConvLSTM, 1>;
using ConvLSTM2D = WithRank<ConvLSTM, 2>;
using ConvLSTM3D = WithRank<ConvLSTM, 3>;

}  // namespace ef
