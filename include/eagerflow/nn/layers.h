// All the built-in layers.
#pragma once

#include "eagerflow/nn/layers/activation.h"
#include "eagerflow/nn/layers/attention.h"
#include "eagerflow/nn/layers/conv_lstm.h"
#include "eagerflow/nn/layers/convolution.h"
#include "eagerflow/nn/layers/core.h"
#include "eagerflow/nn/layers/einsum_dense.h"
#include "eagerflow/nn/layers/merging.h"
#include "eagerflow/nn/layers/normalization.h"
#include "eagerflow/nn/layers/pairwise_attention.h"
#include "eagerflow/nn/layers/pooling.h"
#include "eagerflow/nn/layers/recurrent.h"
#include "eagerflow/nn/layers/recurrent_cells.h"
#include "eagerflow/nn/layers/regularization.h"
#include "eagerflow/nn/layers/reshaping.h"
#include "eagerflow/nn/layers/spatial.h"
#include "eagerflow/nn/layers/time_distributed.h"
