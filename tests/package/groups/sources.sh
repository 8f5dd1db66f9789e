# shellcheck shell=bash disable=SC2154
# gpuscope as others get it: the last commit, from a git URL or a release's archive.

needs_repository() {
    needs git
    [[ -e $root/.git ]] || skip "not a git checkout"
    in_new_directory
}

# Sets $release.
make_release() {
    local clone=$scratch/release
    if [[ ! -d $clone ]]; then
        git clone --quiet "file://$root" "$clone"
        meson setup "$clone/build" "$clone" "${library_only[@]}"
        meson dist -C "$clone/build" --no-tests --formats=gztar
    fi
    release=$(echo "$clone"/build/meson-dist/gpuscope-*.tar.gz)
}

installs_from_a_git_url() {
    needs_repository
    git clone --quiet "file://$root" source
    install_from source "$PWD/prefix" -Dcheck=auto -Ddefault_library=shared
    rm -rf source
    use_prefix "$PWD/prefix"
    readme_program_runs_with_each_tool
}

installs_from_a_release() {
    needs_repository
    make_release
    tar -xf "$release"
    install_from gpuscope-* "$PWD/prefix" -Ddefault_library=static
    rm -rf gpuscope-*
    use_prefix "$PWD/prefix"
    readme_program_runs_with_each_tool
}

# write_wrap LINE...
write_wrap() {
    mkdir -p project/subprojects
    printf '%s\n' "$@" '[provide]' 'dependency_names = gpuscope-opencl' >project/subprojects/gpuscope.wrap
    write_readme_program
}

is_a_subproject_from_a_git_url() {
    needs_repository
    write_wrap '[wrap-git]' "url = file://$root" 'revision = HEAD'
    link_with_meson readme.c --force-fallback-for=gpuscope
    program_prints_a_line
    lacks "$(meson introspect meson-build --targets)" 'gpuscope-check|gpuscope/(tests|examples)/'

    meson setup asked project --force-fallback-for=gpuscope -Dgpuscope:tests=true
    has "$(meson introspect asked --targets)" test-core
}

is_a_static_subproject_from_a_release() {
    needs_repository
    make_release
    write_wrap '[wrap-file]' "directory = $(basename "$release" .tar.gz)" "source_filename = $(basename "$release")"
    mkdir project/subprojects/packagefiles
    cp "$release" project/subprojects/packagefiles
    link_with_meson readme.c --force-fallback-for=gpuscope -Ddefault_library=static
    program_prints_a_line
    lacks "$(dynamic_section program)" libgpuscope
}

check_each installs_from_a_git_url installs_from_a_release is_a_subproject_from_a_git_url \
    is_a_static_subproject_from_a_release
