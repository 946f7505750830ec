# Handwritten digits of 8 x 8 pixels, laid out as usps.h5 is.
input: data/digits.h5#train
test: data/digits.h5#test
label: target
evaluate:
  k: 1..20
  distance: [euclidean, manhattan, chebyshev]
  shape: 8x8
