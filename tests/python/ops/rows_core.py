"""The top-level functions that are about tensors as objects, and compute nothing."""

ROWS = []
TESTED_ELSEWHERE = {
    "as_dtype": "test_descriptions.py",
    "constant": "test_conversion.py",
    "convert_to_tensor": "test_conversion.py",
    "custom_gradient": "test_tape.py",
    "device": "test_environment.py",
    "get_current_name_scope": "test_variable.py",
    "gradients": "test_tape.py",
    "identity": "test_tape.py",
    "install_as_tensorflow": "test_command.py",
    "is_tensor": "test_tensor.py",
    "stop_gradient": "test_tape.py",
}
