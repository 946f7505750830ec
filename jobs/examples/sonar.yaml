# Mines and rocks by their echoes, beside Fisher's linear discriminant.
input: data/sonar.csv
label: last
evaluate:
  cv: loo
  k: 1..100
  distance: [euclidean, manhattan, chebyshev]
  baseline: lda
