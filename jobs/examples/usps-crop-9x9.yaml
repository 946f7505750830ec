# The middle 9 x 9 pixels of postal digits. Set USPS to the full path of usps.h5.
input: ${USPS}#train
test: ${USPS}#test
label: target
stages:
  - crop: {shape: 16x16, box: [3, 3, 9, 9]}
evaluate:
  k: 1..20
  shape: 16x16
