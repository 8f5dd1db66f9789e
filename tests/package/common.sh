# shellcheck shell=bash
# What the groups share. Each test has a subshell, so it may change directory and export what it likes.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
: "${here:?}" "${root:?}"

in_new_directory() {
    cd "$(mktemp -d "$scratch/test-XXXXXX")" || exit
}

# Quick to build. No test may download the wrap.
library_only=(--buildtype=plain --libdir=lib --wrap-mode=nodownload -Dwerror=true -Dtests=false -Dexamples=false
    -Dcheck=disabled)

# install_from SOURCE PREFIX OPTION...: leaves no build directory for the installation to lean on.
install_from() {
    local build
    build=$(mktemp -d "$scratch/build-XXXXXX")
    meson setup "$build" "$1" --prefix="$2" "${library_only[@]}" "${@:3}"
    meson install -C "$build" --quiet
    rm -rf "$build"
}

use_prefix() {
    prefix=$1
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig CMAKE_PREFIX_PATH=$prefix
    export LD_LIBRARY_PATH=$prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# use_installation [NAME OPTION...]: the first test to ask for one builds it from the working tree.
use_installation() {
    local place="$scratch/${1:-usual} prefix"
    [[ -d $place ]] || install_from "$root" "$place" -Dopencl=enabled "${@:2}"
    use_prefix "$place"
    in_new_directory
}

needs_hip() {
    pkg-config --exists gpuscope-hip || skip "no HIP"
}

# flags_of PKG_CONFIG_ARGUMENT...: fills $flags.
flags_of() {
    local text
    text=$(pkg-config "$@")
    # shellcheck disable=SC2162 # pkg-config escapes spaces with backslashes
    read -a flags <<<"$text"
}

# link_with_pkg_config SOURCE PKG_CONFIG_ARGUMENT...: makes ./program, which needs all that its flags name.
link_with_pkg_config() {
    flags_of --cflags --libs "${@:2}"
    "${CC:-cc}" "$1" -Wl,--no-as-needed "${flags[@]}" -o program
}

new_project() {
    mkdir -p project
    cp "$here"/consumer/* project
    cp "$1" project/main.c
}

# link_with_cmake SOURCE OPTION...
link_with_cmake() {
    needs cmake
    new_project "$1"
    cmake -G Ninja -S project -B cmake-build -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$PWD" "${@:2}"
    cmake --build cmake-build
}

# link_with_meson SOURCE OPTION...
link_with_meson() {
    new_project "$1"
    meson setup meson-build project "${@:2}"
    meson compile -C meson-build
    ln -sf meson-build/program program
}

# split_blocks FILE...: writes each C or C++ block of Markdown files to block-N.c or block-N.cpp.
split_blocks() {
    awk 'FNR == 1 || /^ *```$/ { block = "" }
         block { print > block }
         /^ *```(c|cpp)$/ {
             block = sprintf("block-%03d.%s", ++count, /cpp/ ? "cpp" : "c")
             headers = split("gpuscope assert math stdbool stdint stdio stdlib string", header)
             for (i = 1; i <= headers; i++) print "#include <" header[i] ".h>" > block
             printf "#line %d \"%s\"\n", FNR + 1, FILENAME > block
         }' "$@"
}

write_readme_program() {
    split_blocks "$root/README.md"
    local found
    found=$(grep -l 'int main' block-*.c)
    cp "${found%%$'\n'*}" readme.c
}

program_prints_a_line() {
    local output
    output=$(./program)
    has "$output" .
}

# program_says PATTERN...
program_says() {
    local output pattern
    output=$(./program 2>&1)
    for pattern; do
        has "$output" "$pattern"
    done
}

readme_program_runs_with_each_tool() {
    write_readme_program
    link_with_pkg_config readme.c gpuscope-opencl
    program_prints_a_line
    rm program
    link_with_cmake readme.c
    program_prints_a_line
    link_with_meson readme.c
    program_prints_a_line
}

dynamic_section() {
    LC_ALL=C readelf --dynamic "$@"
}

exports_only_gpuscope_names() {
    local names
    names=$(nm --defined-only --extern-only --format=just-symbols "$@")
    has "$names" '^gpuscope_'
    lacks "$(grep -v '^gpuscope_' <<<"$names")" .
}

copy_working_tree() {
    mkdir "$1"
    cp -r "$root"/{meson.build,meson_options.txt,docs,examples,include,lib,tests} "$1"
    mkdir "$1/subprojects"
    cp -r "$root"/subprojects/{OpenCL-Headers.wrap,packagefiles} "$1/subprojects"
}

# Tests use no network. So the wrap's archive is a stand-in of the same shape, made of the system's headers.
add_stand_in_archive() {
    local wrap=$1/subprojects/OpenCL-Headers.wrap directory
    [[ -d /usr/include/CL ]] || skip "no /usr/include/CL"
    directory=$(sed -n 's/^directory = //p' "$wrap")
    archive=$1/subprojects/packagecache/$(sed -n 's/^source_filename = //p' "$wrap")
    mkdir -p "$directory" "$(dirname "$archive")"
    cp -r /usr/include/CL "$directory"
    tar -czf "$archive" "$directory"
}

copy_working_tree_with_wrap() {
    local hash
    copy_working_tree "$1"
    add_stand_in_archive "$1"
    hash=$(sha256sum <"$archive")
    sed -i "s/^source_hash = .*/source_hash = ${hash%% *}/" "$1/subprojects/OpenCL-Headers.wrap"
}
