#!/bin/sh
# Loads two files, the second with bad rows, then fixes the route and replays them. It works in a folder of its own.
set -eu
export STREAMS_WORK_DIR="${DEMO_DIR:-.cache/demo}"
rm -rf "$STREAMS_WORK_DIR"

step() {
    printf '\n# %s\n' "$1"
    shift
    printf '$ streams'
    for word; do
        case $word in *' '*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
    done
    echo
    # Exit status 3 means that some records were rejected, which is the point here.
    streams "$@" || [ $? = 3 ]
}

step "A first file needs no set-up." load examples/orders_2027-03-01.csv
step "The next has semicolons, a fraction and other dates." load examples/orders_2027-03-15.csv
step "The good rows are in." query "SELECT * EXCEPT (_load, _row) FROM orders ORDER BY order" --format PrettyCompact
step "Why were the others rejected?" dlq list
step "Fix the route." dlq fix
step "Send exactly those records again." dlq replay
step "Every record is accounted for." audit
