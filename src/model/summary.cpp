// Model::summary(): the layers as a table.
#include <algorithm>
#include <array>
#include <unordered_set>

#include "core/fail.h"
#include "core/text.h"
#include "eagerflow/model/model.h"
#include "model/wiring.h"
#include "nn/layer_call.h"

namespace ef {
namespace {

std::string with_thousands(int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string parameter_total(std::string_view title, const std::vector<Variable>& weights) {
  double bytes = 0;
  for (const Variable& weight : weights) {
    bytes += double(count_elements({&weight, 1})) * double(item_size(weight.dtype()));
  }
  constexpr const char* kUnits[] = {"B", "KB", "MB", "GB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < std::size(kUnits); ++unit) bytes /= 1024;
  return fmt::format("{}: {} ({:.2f} {})\n", title, with_thousands(count_elements(weights)), bytes,
                     kUnits[unit]);
}

/// In UTF-8 characters.
size_t display_width(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

class SummaryTable {
 public:
  SummaryTable(const Model& model, const SummaryOptions& options) : options_(options) {
    rows_.push_back({"Layer (type)", "Output Shape", "Param #", "Connected to", "Trainable"});
    add_layers(model, "");
  }

  std::string render() const {
    std::vector<Column> shown{kName, kShape, kParameters};
    if (branches_) shown.push_back(kSources);
    if (options_.show_trainable) shown.push_back(kTrainable);
    size_t widths[kColumnCount] = {};
    for (const Row& row : rows_) {
      for (Column column : shown) {
        widths[column] = std::max(widths[column], display_width(row[column]));
      }
    }
    std::vector<std::string> lines;
    for (const Row& row : rows_) {
      std::string& line = lines.emplace_back();
      for (Column column : shown) {
        const std::string gap(widths[column] - display_width(row[column]), ' ');
        line += column == kParameters ? gap + row[column] : row[column] + gap;
        if (column != shown.back()) line += "   ";
      }
    }
    const std::string rule = std::string(display_width(lines[0]), '-') + "\n";
    std::string text = rule;
    for (size_t i = 0; i < lines.size(); ++i) {
      text += lines[i].substr(0, lines[i].find_last_not_of(' ') + 1) + "\n" + (i == 0 ? rule : "");
    }
    return text + rule;
  }

 private:
  enum Column : uint8_t { kName, kShape, kParameters, kSources, kTrainable, kColumnCount };
  using Row = std::array<std::string, kColumnCount>;

  void add_layers(const Model& model, const std::string& indent) {
    if (!visited_.insert(&model).second) return;
    const Layer* previous = nullptr;
    for (const Layer* layer : model.layers()) {
      const std::vector<Variable> weights = layer->weights();
      Row row{fmt::format("{}{} ({})", indent, layer->name(), layer->class_name()), "?",
              with_thousands(count_elements(weights)) + (layer->built() ? "" : " (unbuilt)"), "",
              weights.empty()      ? "-"
              : layer->trainable() ? "Y"
                                   : "N"};
      const Value& first_shapes = layer->first_output_shapes();
      if (!first_shapes.is_none()) row[kShape] = to_string(first_shapes);
      if (model.wiring_) describe_calls(*model.wiring_, *layer, row);
      branches_ |= previous && !row[kSources].empty() && row[kSources] != previous->name();
      rows_.push_back(std::move(row));
      const auto* nested = dynamic_cast<const Model*>(layer);
      if (nested && options_.expand_nested) add_layers(*nested, indent + "  ");
      previous = layer;
    }
  }

  static void describe_calls(const Wiring& wiring, const Layer& layer, Row& row) {
    bool first = true;
    for (const LayerCall* call : wiring.calls()) {
      if (&call->layer() != &layer) continue;
      const std::string shape = to_string(shapes_of(call->outputs()));
      row[kShape] = std::exchange(first, false) || row[kShape] == shape ? shape : "multiple";
      if (call->starts_model()) continue;
      for (const Tensor& source : call->node().inputs) {
        if (!source.is_symbolic()) continue;
        append_item(row[kSources], producer_name(source));
      }
    }
  }

  SummaryOptions options_;
  std::vector<Row> rows_;
  std::unordered_set<const Model*> visited_;
  /// Some layer takes more, or other, than the one before it.
  bool branches_ = false;
};

std::string Model::summary(const SummaryOptions& options) const {
  return fmt::format("Model: \"{}\"\n", name()) + SummaryTable(*this, options).render() +
         parameter_total("Total params", weights()) +
         parameter_total("Trainable params", trainable_variables()) +
         parameter_total("Non-trainable params", non_trainable_variables());
}

std::vector<Layer*> Model::layers_feeding(const Layer& layer) const {
  std::vector<Layer*> found;
  if (!wiring_) return found;
  std::vector<const Node*> pending;
  for (const LayerCall* call : wiring_->calls()) {
    if (&call->layer() == &layer && !call->starts_model()) pending.push_back(&call->node());
  }
  std::unordered_set<const Node*> visited;
  for (size_t i = 0; i < pending.size(); ++i) {
    for (const Tensor& input : pending[i]->inputs) {
      const Node* source = node_of(input);
      if (!source || !visited.insert(source).second) continue;
      const LayerCall* call = LayerCall::at(source);
      if (!call) {
        pending.push_back(source);
      } else if (std::ranges::count(found, &call->layer()) == 0) {
        found.push_back(&call->layer());
      }
    }
  }
  return found;
}

}  // namespace ef
