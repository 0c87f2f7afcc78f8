#include "nn/option_checks.h"

#include "core/fail.h"
#include "core/text.h"
#include "eagerflow/nn/backend.h"

namespace ef {

void check_option(const Object& owner, bool valid, std::string_view option,
                  std::string_view expected, const Value& actual) {
  if (valid) return;
  fail(ErrorKind::Value, "{}: `{}` must be {}, but it is {}.", owner.class_name(), option, expected,
       to_string(actual));
}

void check_positive_option(const Object& owner, std::string_view option, int64_t value) {
  check_option(owner, value > 0, option, "a positive integer", value);
}

int check_choice(const Object& owner, std::string_view option, std::string& value,
                 std::initializer_list<std::string_view> choices) {
  value = lower_cased(value);
  std::string expected;
  int index = 0;
  for (std::string_view choice : choices) {
    if (choice == value) return index;
    expected += fmt::format("{}'{}'", index++ == 0 ? "one of " : ", ", choice);
  }
  check_option(owner, false, option, expected, value);
  return -1;
}

Shape check_sizes(const Object& owner, std::string_view option, Ints& sizes, int axes) {
  if (sizes.size() == 1) sizes.assign(axes, int64_t{sizes[0]});
  bool valid = std::ssize(sizes) == axes;
  for (int64_t size : sizes) valid = valid && size > 0;
  check_option(owner, valid, option, fmt::format("a positive integer or {} of them", axes),
               to_value(sizes));
  return Shape(std::span<const int64_t>(sizes));
}

DataFormat check_data_format(const Object& owner, std::optional<std::string>& format) {
  if (!format) format = image_data_format();
  return static_cast<DataFormat>(
      check_choice(owner, "data_format", *format, {"channels_last", "channels_first"}));
}

}  // namespace ef
