#!/usr/bin/env bash
# Reproduces chapter 5 of the thesis: its seven experiments, their figures, and Table 5.4 with the
# printed values beside ours. Each runs on the thesis's walled grid, and again in an open box of
# gaussgap's choosing, where the distance on the whole plane is computed and can be drawn under the
# bounds. A rerun keeps finished results.
#
# Usage: jobs/thesis.sh [FOLDER [CASE]...]     by default results/thesis, and all seven cases
# GAUSSGAP names the program, LAUNCH a launcher such as "mpirun -n 4", and PYTHON the interpreter.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:-results/thesis}
cases=("${@:2}")
((${#cases[@]})) || cases=(generic gaussian_separate gaussian_same gaussian_offgrid banana
  bimodal_symmetric bimodal_asymmetric)
program=${GAUSSGAP:-$(PATH=$root/build:$PATH command -v gaussgap)} ||
  { echo "Build gaussgap first, or name it in GAUSSGAP." >&2 && exit 2; }
read -ra launch <<<"${LAUNCH:-}"

# Runs each line of its input as `python3 -m gaussgap LINE` in a folder, starting Python only once.
# Debian's packages belong to the system's Python, which may not be the first on the PATH.
postprocess() {
  PYTHONPATH=$root/postprocess${PYTHONPATH:+:$PYTHONPATH} "${PYTHON:-/usr/bin/python3}" -c '
import os, sys
from gaussgap.cli import main
os.chdir(sys.argv[1])
sys.exit(max(main(line.split()) for line in sys.stdin))' "$1"
}

case_text() {
  local edits=''
  [[ $1 == walled ]] || edits='/^(#|(lower|upper|cells|boundary) =)/d'
  # No affordable grid resolves the banana's ridge over its open box, so its distance waits for rest.
  [[ $1-$2 != open-banana ]] || edits="s/^\[fokker_planck\]/&\ncells = 256/; $edits"
  sed -E "$edits" "$root/inputs/thesis/$2.toml"
}

# The number in the thesis, the case, and the options of `plot`.
figures() {
  cat <<'FIGURES'
01 generic --kind potential
02 generic --kind thesis
03 gaussian_separate --kind thesis
04 gaussian_separate --kind coefficients
05 gaussian_same --kind thesis --scale log
06 gaussian_offgrid --kind mean_gap
07 gaussian_offgrid --kind thesis
08 banana --kind potential
09 banana --kind thesis --until 5
10 banana --kind thesis
11 banana --kind coefficients
12a generic --kind kernel
12b banana --kind kernel
13 banana --kind densities --time 0.5
14 bimodal_symmetric --kind potential
15 bimodal_symmetric --kind thesis
16 bimodal_symmetric --kind coefficients
17 bimodal_asymmetric --kind thesis
18 bimodal_asymmetric --kind densities --time 3
FIGURES
}

# What to make of the finished cases in one kind of box.
commands() {
  local box=$1 name number case options suffix
  shift
  for name; do
    echo "report $name.h5"
    [[ $box == walled ]] || echo "plot $name.h5 -o $name.pdf"
    while read -r number case options; do
      [[ $case != "$name" ]] || echo "plot $name.h5 $options -o figure_5_$number.pdf"
    done < <(figures)
  done
  for suffix in csv tex md; do
    echo "table ${*/%/.h5} --kind printed -o table_5_4.$suffix"
  done
}

status=0
for box in walled open; do
  here=$folder/$box
  mkdir -p "$here"
  finished=()
  for name in "${cases[@]}"; do
    echo "== $name, $box"
    case_text "$box" "$name" >"$here/$name.toml"
    # One failure should not cost the other experiments.
    if "${launch[@]}" "$program" run "$here/$name.toml" -o "$here/$name.h5"; then
      finished+=("$name")
    else
      status=$?
    fi
  done
  ((${#finished[@]})) || continue
  commands "$box" "${finished[@]}" | postprocess "$here"
  cat "$here/table_5_4.md"
done
((status == 0)) || echo "Some experiments did not complete; see the messages above." >&2
exit "$status"
