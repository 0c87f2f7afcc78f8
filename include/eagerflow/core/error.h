#pragma once

#include <stdexcept>
#include <string>

namespace ef {

/// Selects the exception class that Python sees.
enum class ErrorKind {
  // tf.errors.*Error
  InvalidArgument,
  OutOfRange,
  FailedPrecondition,
  NotFound,
  DataLoss,
  ResourceExhausted,
  Unimplemented,
  Internal,
  // Python's built-in *Error
  Value,
  Type,
  Index,
  Key,
  Lookup,
  Attribute,
  Runtime,
  NotImplemented,
};

/// Every error that Eagerflow raises. Inside a layer, the message ends with the layer's path.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message);
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace ef
