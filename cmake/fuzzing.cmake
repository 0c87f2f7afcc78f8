# Instruments the library for the targets in tests/fuzz. It needs Clang.
set(unchecked ${PROJECT_SOURCE_DIR}/tests/fuzz/unchecked.txt)
add_compile_options(-O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link
                    -fno-sanitize-recover=all -fsanitize-ignorelist=${unchecked}
                    -fsanitize-coverage-ignorelist=${unchecked})
add_compile_definitions(_GLIBCXX_ASSERTIONS HWY_COMPILE_ONLY_STATIC)
add_link_options(-fsanitize=address,undefined,fuzzer)
