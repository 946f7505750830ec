# Postal digits in black and white. Set USPS to the full path of usps.h5.
input: ${USPS}#train
test: ${USPS}#test
label: target
stages:
  - binarize: {threshold: 0.5}
evaluate:
  k: 1..20
  shape: 16x16
