#include "textflag.h"

// ROW adds one value of a, times the panel's row in Y8 and Y9, to a row of the tile.
#define ROW(value, left, right) \
	VBROADCASTSD value, Y10; \
	VMULPD       Y10, Y8, Y11; \
	VMULPD       Y10, Y9, Y12; \
	VADDPD       Y11, left, left; \
	VADDPD       Y12, right, right

// func multiplyAVX(out *tile, a *float64, rowStep, step int, panel *float64, n int)
TEXT ·multiplyAVX(SB), NOSPLIT, $0-48
	MOVQ   out+0(FP), DI
	MOVQ   a+8(FP), SI
	MOVQ   rowStep+16(FP), AX
	MOVQ   step+24(FP), BX
	MOVQ   panel+32(FP), DX
	MOVQ   n+40(FP), CX
	SHLQ   $3, AX
	LEAQ   (AX)(AX*2), R8
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3
	VXORPD Y4, Y4, Y4
	VXORPD Y5, Y5, Y5
	VXORPD Y6, Y6, Y6
	VXORPD Y7, Y7, Y7

next:
	VMOVUPD (DX), Y8
	VMOVUPD 32(DX), Y9
	ROW((SI), Y0, Y1)
	ROW((SI)(AX*1), Y2, Y3)
	ROW((SI)(AX*2), Y4, Y5)
	ROW((SI)(R8*1), Y6, Y7)
	LEAQ    (SI)(BX*8), SI
	ADDQ    $64, DX
	DECQ    CX
	JNZ     next

	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	VMOVUPD Y2, 64(DI)
	VMOVUPD Y3, 96(DI)
	VMOVUPD Y4, 128(DI)
	VMOVUPD Y5, 160(DI)
	VMOVUPD Y6, 192(DI)
	VMOVUPD Y7, 224(DI)
	VZEROUPPER
	RET
