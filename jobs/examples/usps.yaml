# Postal digits of 16 x 16 pixels. Set USPS to the full path of usps.h5.
input: ${USPS}#train
test: ${USPS}#test
label: target
evaluate:
  k: 1..20
  distance: [euclidean, manhattan, chebyshev]
  shape: 16x16
