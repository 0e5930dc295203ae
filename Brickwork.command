#!/bin/sh
# Double-click this on macOS. It installs Brickwork beside itself, and opens the page.
cd "$(dirname "$0")" || exit
if ! python3 start page "$@"; then
    printf '\nBrickwork has stopped, for the reason above. It needs Python 3.11 or later, from python.org.\n'
    printf 'Press Return to close this window.'
    read -r _
fi
