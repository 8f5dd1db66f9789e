# shellcheck shell=bash
# Prepares the machine and a build directory, for examples/run, tests/run and .ci/.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Says whether a Debian package is there, or what it would bring has come by another way.
has_package() {
    case $1 in
    meson | cmake | gcovr) command -v "$1" >/dev/null ;;
    ninja-build) command -v ninja >/dev/null ;;
    *) [[ $(dpkg-query --status "$1" 2>/dev/null) == *'ok installed'* ]] ;;
    esac
}

apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >&2
}

may_install() {
    [[ -z ${GPUSCOPE_NO_INSTALL-} ]] && command -v apt-get >/dev/null
}

update_lists_once() {
    [[ ${lists_are_updated-} ]] || apt_get update
    lists_are_updated=yes
}

install_packages() {
    local package missing=()
    for package; do
        has_package "$package" || missing+=("$package")
    done
    if ((${#missing[@]} == 0)); then
        return
    elif may_install; then
        echo "Installing ${missing[*]}" >&2
        update_lists_once
        apt_get install --yes --no-install-recommends "${missing[@]}"
    else
        echo "You need these Debian packages, or your system's like: ${missing[*]}" >&2
    fi
}

# For packages that not every release or architecture has.
install_offered_packages() {
    local package offered=()
    for package; do
        if ! may_install || has_package "$package" || [[ $(LC_ALL=C apt-cache policy "$package") == *Candidate:\ [0-9]* ]]; then
            offered+=("$package")
        fi
    done
    install_packages "${offered[@]}"
}

# Installs what the library, the examples and the simulated GPU need.
prepare_machine() {
    install_packages gcc g++ libc6-dev meson ninja-build pkg-config opencl-headers ocl-icd-opencl-dev clinfo
    [[ $(clinfo --list 2>/dev/null) == *'Device #'* ]] || install_packages pocl-opencl-icd
    local optional=(libclblast-dev)
    # The distribution's HIP would clash with AMD's own.
    [[ -d /opt/rocm || ${ROCM_PATH-}${HIP_PATH-} ]] ||
        optional+=(libamdhip64-dev hipcc libhsa-runtime-dev libamd-comgr-dev librocprim-dev librocrand-dev
            librocthrust-dev)
    install_offered_packages "${optional[@]}"
}

# configure DIRECTORY OPTION...
configure() {
    local again=()
    [[ ! -e $1/build.ninja ]] || again=(--reconfigure)
    meson setup "${again[@]}" "$1" "$root" "${@:2}"
}

# check_arguments NOUN CHOICES ARGUMENT...: exits unless each is one of those words. Help is the script's first comment.
check_arguments() {
    local argument
    for argument in "${@:3}"; do
        if [[ $argument == -h || $argument == --help ]]; then
            sed -n '2,/^# shellcheck/{/^# shellcheck/!s/^# \?//p}' "$0"
            exit 0
        elif [[ $argument == *' '* || " $2 " != *" $argument "* ]]; then
            echo "There is no $1 '$argument'. Choose from: $2" >&2
            exit 2
        fi
    done
}
