# The error on a fifth of the rows, from a text table with tabs and no header.
input: data/glass.txt
label: last
stages:
  - normalize: {method: minmax}
  - split: {test-size: 0.2}
evaluate: {k: 3, select: error_rate}
