# Shared by the steps: a temporary directory, virtual environments and builds.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD

if [[ -z ${NEDGRAPH_TEMP:-} ]]; then
    NEDGRAPH_TEMP=$(mktemp -d)
    export NEDGRAPH_TEMP
    trap 'rm -rf "$NEDGRAPH_TEMP"' EXIT
fi
temp=$NEDGRAPH_TEMP

if [[ -z ${NEDGRAPH_DATA:-} && -d ../shared/data ]]; then
    NEDGRAPH_DATA=$(cd ../shared/data && pwd)
    export NEDGRAPH_DATA
fi
unset PYTHONPATH NEDGRAPH_SANITIZE
# Bytecode is compiled on first import, which spares the many modules that are never imported.
export PIP_QUIET=2 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_COMPILE=0
export OPENBLAS_NUM_THREADS=1
# A test that hangs ends the run with a traceback.
export PYTEST_ADDOPTS="-o faulthandler_timeout=240 -o faulthandler_exit_on_timeout=true"

# activate_environment NAME VERSION: activate a virtual environment, which is created on first use.
activate_environment() {
    [[ -d $temp/$1 ]] || PYENV_VERSION=$2 "python$2" -m venv "$temp/$1"
    source "$temp/$1/bin/activate"
}

# Activate Python 3.14 with the build tools and every dependency, but without nedgraph.
activate_tools() {
    local is_new=false
    [[ -d $temp/tools ]] || is_new=true
    activate_environment tools 3.14
    if $is_new; then
        python .ci/requirements.py test scanpy lint >"$temp/requirements.txt"
        pip install uv
        uv pip install --quiet --requirement "$temp/requirements.txt" build wheel auditwheel patchelf
    fi
}

# copy_sources DIRECTORY: copy the working tree without ignored files, such as earlier builds.
copy_sources() {
    mkdir -p "$1"
    git ls-files -z --cached --others --exclude-standard |
        tar --null --files-from - --ignore-failed-read --create | tar --extract --directory "$1"
}

# install_build [VARIABLE=VALUE...]: build with these settings and install into the tools
# environment. The builds share one copy of the sources, and so the generated C.
install_build() {
    activate_tools
    [[ -d $temp/sources ]] || copy_sources "$temp/sources"
    env "$@" pip install --no-build-isolation --no-deps --force-reinstall "$temp/sources"
}

# require_command COMMAND PACKAGE: install the Debian package if the command is missing.
require_command() {
    command -v "$1" >/dev/null && return
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --no-install-recommends "$2" >/dev/null
}

# check_kernels_contain TEXT: fail unless every installed kernel contains this marker of its build.
check_kernels_contain() {
    local kernel
    for kernel in "$VIRTUAL_ENV"/lib/python*/site-packages/nedcore/*/*.so; do
        grep -q "$1" "$kernel" || { echo "$kernel was built without $1"; exit 1; }
    done
}

# Run the README's first example outside the checkout.
run_readme_example() (
    cd "$temp"
    nedgraph cluster "$root/examples/karate.csv" >clusters.csv
    [[ $(head -n 1 clusters.csv) == node,cluster* && $(wc -l <clusters.csv) == 35 ]]
)

# A background process starts with SIGINT ignored, and the interrupt tests need it delivered.
pytest() {
    env --default-signal=INT pytest "$@"
}
