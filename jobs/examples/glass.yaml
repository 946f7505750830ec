# Which kind of glass is this fragment? Scale by min-max, and leave one row out at a time.
input: data/glass.csv
label: Type
stages:
  - normalize: {method: minmax}
  - split: {cv: loo}
evaluate:
  k: 1..20
  distance: [euclidean, manhattan, chebyshev]
