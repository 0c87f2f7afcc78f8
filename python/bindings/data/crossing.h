// Elements and functions on their way between Python and a pipeline.
#pragma once

#include "bindings.h"
#include "eagerflow/data/dataset.h"

namespace ef::python {

/// Tuples and dicts are structure. Every other value but None and a dataset becomes a tensor, also
/// a list.
Nest to_element(nb::handle object);
nb::object wrap_element(const Nest& element);

/// Makes a function that converts its argument take an element.
struct Element {
  Nest nest;
};

template <>
struct Convert<Element> {
  EF_ANNOTATION("typing.Any", "typing.Any")
  static Element from(nb::handle object) { return {to_element(object)}; }
  static nb::object to(const Element& element) { return wrap_element(element.nest); }
};

// A pipeline refers to Python's functions weakly, so that the cycle collector can free a dataset
// whose function refers back to it. The Python datasets own them.

/// From an eagerflow.data._functions.Handed.
template <>
struct Convert<ElementFunction> {
  EF_ANNOTATION("typing.Any", "typing.Any")
  static ElementFunction from(nb::handle handed);
};

/// `source.start()` gives a token for a pass, and `source.advance(token)` an element or None.
std::function<Dataset::Generator()> to_generator(nb::handle source);

/// False for KeyboardInterrupt, SystemExit and the like.
bool is_ordinary_error(const std::exception& error);

}  // namespace ef::python
