#!/bin/sh
# undefined_symbols.sh MODULE STUBS
symbols=$(nm -Du "$1" 2>/dev/null | awk '$2 ~ /^_Z(NK?[RO]?|T[VI]N)(2ef|3fmt.*N2ef)/ {print $2}')
[ -z "$symbols" ] || echo "not defined yet: $(echo "$symbols" | wc -l) ef:: functions (nm -DuC $1 | grep ef::)"
{
  echo 'void _ZSt21__throw_runtime_errorPKc(const char*);'
  for symbol in $symbols; do
    echo "void $symbol(void) { _ZSt21__throw_runtime_errorPKc(\"not defined yet: $symbol\"); }"
  done
} | cc -x c -shared -fPIC -fexceptions -fuse-ld=mold -o "$2.new" - && mv "$2.new" "$2"
