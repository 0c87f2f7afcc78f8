// The small languages inside strings. The input's last byte chooses one, and the byte before it
// gives options.
#include "eagerflow/ops/strings.h"

#include "eagerflow/io/bytes.h"
#include "eagerflow/nn/layers/einsum_dense.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/matmul.h"
#include "model/path_pattern.h"
#include "target.h"

namespace ef::fuzz {
namespace {

Tensor cube(unsigned rank) {
  Shape shape;
  for (unsigned axis = 0; axis < rank; ++axis) shape.push_back(axis < 3 ? 2 : 1);
  return ones(shape);
}

void read_equation(std::string_view text, unsigned choice) {
  const Tensor operands[] = {cube(choice % 11), cube(choice / 11 % 8), cube(2)};
  digest(einsum(text, std::span(operands, 1 + choice / 88)));
}

void read_layer_equation(std::string_view text, unsigned choice) {
  const size_t end = std::min(text.find(';'), text.size());
  std::vector<std::optional<int64_t>> sizes(choice / 128);
  sizes.emplace_back(choice % 4);
  EinsumDense layer({.equation = std::string(text.substr(0, end)),
                     .output_shape = sizes,
                     .bias_axes = std::string(text.substr(std::min(end + 1, text.size())))});
  digest(layer(cube(choice / 4 % 11)));
}

void read_number(std::string_view text, unsigned choice) {
  constexpr DType kTypes[] = {float32, float64, int32, int64};
  digest(strings::to_number(constant(text), kTypes[choice % 4]));
}

void read_utf8(std::string_view text, unsigned choice) {
  constexpr strings::Unit kUtf8 = strings::Unit::Utf8;
  const Tensor x = constant(std::vector<std::string_view>{text});
  const RaggedTensor codes = strings::unicode_decode(x);
  require(
      digest(strings::unicode_decode(strings::unicode_encode(codes).flat_values()).flat_values()) ==
          digest(codes.flat_values()),
      "decoded characters encode to themselves");
  digest(strings::split_characters(x, kUtf8).flat_values());
  digest(choice % 2 == 0 ? strings::lower(x, kUtf8) : strings::upper(x, kUtf8));
  digest(strings::length(x, kUtf8));
  const auto offset = [](unsigned bits) { return constant(static_cast<int>(bits % 16) - 8); };
  digest(strings::substr(x, offset(choice), offset(choice / 16), kUtf8));
}

void read_separated(std::string_view text, unsigned choice) {
  const Tensor separator = constant(text.substr(0, choice % 4));
  digest(strings::split(strings::strip(constant(text)), separator, int64_t{choice / 4} - 1)
             .flat_values());
}

void read_template(std::string_view text, unsigned choice) {
  const std::vector<Tensor> values(choice % 4, constant(text));
  digest(strings::format(text, values, choice < 128 ? "{}" : text.substr(0, 2)));
}

void read_base64(std::string_view text, unsigned choice) {
  const Tensor x = constant(text);
  require(digest(io::decode_base64(io::encode_base64(x, choice % 2 != 0))) == digest(x),
          "base64 reads back");
  digest(io::decode_base64(x));
}

void read_raw(std::string_view text, unsigned choice) {
  digest(io::decode_raw(constant(text), static_cast<DType>(choice % kDTypeCount), choice < 128,
                        choice % 3 == 0 ? none : Dim(choice % 32)));
}

void read_path_pattern(std::string_view text, unsigned /*choice*/) {
  Logs logs;
  logs.set("epoch", 3);
  logs.set("loss", 0.25);
  filled_path(text, logs);
}

struct Language {
  void (*read)(std::string_view text, unsigned choice);
  const char* example;
  char choice;
};

constexpr Language kLanguages[] = {
    {read_equation, "...ii,ij->...j", 113},
    {read_layer_equation, "...c,cd->...d;d", 13},
    {read_number, " -1.5e+3", 0},
    {read_utf8, "a\xC3\x89\xE2\x82\xAC\xF0\x9F\x98\x80", 9},
    {read_separated, ", a, b", 2},
    {read_template, "x is {}.", 1},
    {read_base64, "YWJjZA==", 0},
    {read_raw, "12345678", 3},
    {read_path_pattern, "run/{epoch:02d}-{loss:.2f}", 0},
};

void fuzz_strings(std::string_view input) {
  const Language& language = kLanguages[take_choice(input) % std::size(kLanguages)];
  const unsigned choice = take_choice(input);
  attempt([&] { language.read(input, choice); });
}

Seeds string_seeds() {
  Seeds seeds;
  for (const Language& language : kLanguages) {
    language.read(language.example, language.choice);
    seeds.push_back(language.example +
                    std::string{language.choice, static_cast<char>(seeds.size())});
  }
  return seeds;
}

}  // namespace

const Target kStrings{"strings", fuzz_strings, string_seeds};

}  // namespace ef::fuzz
