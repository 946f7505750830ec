# Glass as it was measured, beside Fisher's linear discriminant.
input: data/glass.csv
label: Type
evaluate:
  cv: loo
  k: 1..20
  distance: [euclidean, manhattan, chebyshev]
  baseline: lda
