// One count from 64 random bits. A parameter outside its range gives NaN.
#pragma once

#include <cstdint>

namespace ef::cpu {

double draw_poisson(uint64_t bits, double rate);
double draw_binomial(uint64_t bits, double trials, double probability);

}  // namespace ef::cpu
