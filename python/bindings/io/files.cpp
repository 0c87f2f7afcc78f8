// Atomic writing, and files of named tensors.
#include "bindings.h"
#include "eagerflow/io/tensor_file.h"

namespace ef::python {

EF_BINDINGS(files) {
  def(m, "write_atomically(path, write)",
      "Calls `write(temporary_path)`, and if that returns, replaces `path` with that file.",
      [](const std::string& path, nb::handle write) {
        AtomicFile file(path);
        write(Convert<std::string_view>::to(file.temporary_path()));
        file.commit();
      });
  def(m, "write_tensor_file(path, tensors, metadata)",
      "Writes a dict of tensors and a dict of strings as safetensors, atomically.",
      [](const std::string& path, nb::handle tensors, nb::handle metadata) {
        NamedTensors named;
        for (nb::handle name : tensors) named.emplace_back(to_text(name), to_tensor(tensors[name]));
        FileMetadata notes;
        for (nb::handle key : metadata) notes.emplace_back(to_text(key), to_text(metadata[key]));
        write_tensor_file(path, named, notes);
      });
  def(m, "read_tensor_file(path)", "A safetensors file's dict of tensors and dict of metadata.",
      [](const std::string& path) -> nb::object {
        using Text = Convert<std::string_view>;
        const TensorFile file(path);
        nb::dict tensors;
        for (const auto& [name, tensor] : file.read_all()) tensors[Text::to(name)] = wrap(tensor);
        nb::dict metadata;
        for (const auto& [key, text] : file.metadata()) metadata[Text::to(key)] = Text::to(text);
        return nb::make_tuple(tensors, metadata);
      });
}

}  // namespace ef::python
