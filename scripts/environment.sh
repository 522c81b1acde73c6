# Sourced by the other scripts, with $root set: builds .venv when it is missing or out of date.
# Everything that it prints goes to standard error.

venv="$root/.venv"
required_python=$(tr -d '\r' <"$root/.python-version")

is_supported_python() {
  "$1" -c "import sys; sys.exit(sys.version_info < (${required_python/./, }))" 2>/dev/null
}

find_python() {
  local candidate candidates=(python3 "python$required_python" python)
  [ -n "${PYTHON:-}" ] && candidates=("$PYTHON")
  for candidate in "${candidates[@]}"; do
    if is_supported_python "$candidate"; then
      echo "$candidate"
      return
    fi
  done
  echo "drop7 requires Python $required_python or later, but ${candidates[0]} is" \
    "$("${candidates[0]}" --version 2>/dev/null || echo "not installed"). Put a newer one on PATH, or name it in PYTHON." >&2
  return 1
}

# The argument is `run`, or `dev` for the test tools too.
ensure_environment() {
  local expected stamp="$venv/.ready-$1" target="$root" python
  expected="$root $(cat "$root/pyproject.toml" "$root/.python-version" | cksum)"
  if [ -x "$venv/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$expected" ]; then
    return
  fi
  if ! { is_supported_python "$venv/bin/python" && "$venv/bin/python" -m pip --version >/dev/null 2>&1; }; then
    python=$(find_python) || exit 1
    "$python" -m venv --clear "$venv" >&2 </dev/null || exit 1
  fi
  echo "Installing drop7 and its dependencies in $venv. This happens once." >&2
  [ "$1" = dev ] && target="$root[dev]"
  "$venv/bin/python" -m pip install -qq --disable-pip-version-check --no-compile --editable "$target" >&2 </dev/null || exit 1
  # pip would do this on one core. Libraries' own tests are skipped, and some files suit only another Python.
  "$venv/bin/python" -W ignore -m compileall -qq -j 0 -x 'site-packages/.*/tests/' "$venv"/lib/python*/site-packages >&2 || true
  echo "$expected" | tee "$venv/.ready-run" >"$stamp"
}
