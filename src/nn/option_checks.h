// Checks for configure(). Each throws a Value error that names the class, the option and its value.
#pragma once

#include "eagerflow/nn/options.h"
#include "eagerflow/ops/window.h"

namespace ef {

/// `expected` completes "`option` must be ...".
void check_option(const Object& owner, bool valid, std::string_view option,
                  std::string_view expected, const Value& actual);
void check_positive_option(const Object& owner, std::string_view option, int64_t value);
/// Lower-cases `value`, and returns its place among `choices`.
int check_choice(const Object& owner, std::string_view option, std::string& value,
                 std::initializer_list<std::string_view> choices);
/// Expands one size for all axes to one for each, all positive.
Shape check_sizes(const Object& owner, std::string_view option, Ints& sizes, int axes);
/// Fills in image_data_format() if `format` has no value.
DataFormat check_data_format(const Object& owner, std::optional<std::string>& format);

}  // namespace ef
