# Glass with each feature in standard deviations.
input: data/glass.csv
label: Type
stages:
  - normalize: {method: standard}
evaluate:
  cv: loo
  k: 1..20
  distance: [euclidean, manhattan, chebyshev]
