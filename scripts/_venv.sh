# Sourced by demo and test. `use_venv FOLDER REQUIREMENT` makes and enters a virtual environment,
# and installs again whenever pyproject.toml has changed.
use_venv() {
    if ! cmp -s pyproject.toml "$1/installed.toml"; then
        echo "Installing into $1 ..." >&2
        "${PYTHON:-python3}" -m venv "$1"
        "$1/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$2"
        cp pyproject.toml "$1/installed.toml"
    fi
    PATH="$PWD/$1/bin:$PATH"
}
