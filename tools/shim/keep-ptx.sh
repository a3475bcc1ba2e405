#!/bin/sh
# Stands in for ptxas under Triton, which then gives the driver the PTX itself. The copy in a cubin has no source lines.
set -e
while [ $# -gt 0 ]; do
    case $1 in
    # Triton picks its PTX version by the release, and keys its cache by all of this text.
    --version) echo "ptxemu's stand-in for ptxas, release 12.8" && exit ;;
    -o) shift && output=$1 ;;
    *.ptx) input=$1 ;;
    esac
    shift
done
cat -- "$input" >"$output"
printf '\0' >>"$output"
