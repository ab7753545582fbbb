#!/bin/sh
# Prints HPL's input for a matrix of order $1, on the squarest grid of $NODEGAUGE_RANKS ranks.
rows=1 next=2
while [ $((next * next)) -le "$NODEGAUGE_RANKS" ]; do
    [ $((NODEGAUGE_RANKS % next)) -ne 0 ] || rows=$next
    next=$((next + 1))
done
cat <<END
One test of HPL,
written for nodegauge
HPL.out  not used
6        print to standard output
1        sizes
$1
1        block sizes
192
0        ranks row by row
1        grids
$rows
$((NODEGAUGE_RANKS / rows))
16.0     largest residual
1        panel factorizations
2        right-looking
1        stopping sizes
4
1        splits of a panel
2
1        recursive factorizations
1        Crout
1        broadcasts
1        modified ring
1        depths of look-ahead
1
2        mixed swapping
64       from this many columns
0        L1 transposed
0        U transposed
1        equilibrate
8        alignment in doubles
END
