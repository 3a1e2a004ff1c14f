#!/usr/bin/env bash
# Builds read_pirx.cpp under AddressSanitizer and UBSan, and runs it with libFuzzer's options.
set -euo pipefail
cd "$(dirname "$0")/../.."
native=python/pir/runtime/native folder=build/fuzz/native
json=$(.venv/bin/python -c 'import nlohmann_json as j; print(j.__path__[0])')/include

mkdir -p $folder/corpus
for source in tools/fuzz/read_pirx.cpp "$native"/{,gpu/}*.cpp; do
  [[ $source =~ /(library|emulator|warp).cpp ]] || echo "#include \"$PWD/$source\""
done >$folder/all.cpp
"${CXX:-clang++}" -std=c++17 -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  -D_GLIBCXX_ASSERTIONS -iquote $native -isystem "$json" $folder/all.cpp -o $folder/read_pirx
cp python/tests/stored/*/*.pirx $folder/corpus
exec $folder/read_pirx -timeout=5 -rss_limit_mb=1500 -max_len=100000 -artifact_prefix=$folder/ \
  "$@" $folder/corpus
