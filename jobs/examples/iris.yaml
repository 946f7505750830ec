# Three species of iris, beside Fisher's linear discriminant.
input: data/iris.csv
label: species
evaluate:
  cv: loo
  k: 1..50
  distance: [euclidean, manhattan, chebyshev]
  baseline: lda
