#include "textflag.h"

// PAIR loads 16 bytes of two columns into the halves of a vector.
#define PAIR(low, high, x, y) \
	MOVQ        (8*low)(SI), R8;   \
	MOVQ        (8*high)(SI), R9;  \
	VMOVUPS     (R8)(AX*1), x;     \
	VINSERTF128 $1, (R9)(AX*1), y, y

// ROWS32 turns eight columns of float32, from first on, into four rows.
#define ROWS32(first, a, b, c, d) \
	PAIR((first), (first+4), X8, Y8);     \
	PAIR((first+1), (first+5), X9, Y9);   \
	PAIR((first+2), (first+6), X10, Y10); \
	PAIR((first+3), (first+7), X11, Y11); \
	VUNPCKLPS Y9, Y8, Y12;                \
	VUNPCKHPS Y9, Y8, Y13;                \
	VUNPCKLPS Y11, Y10, Y14;              \
	VUNPCKHPS Y11, Y10, Y11;              \
	VUNPCKLPD Y14, Y12, a;                \
	VUNPCKHPD Y14, Y12, b;                \
	VUNPCKLPD Y11, Y13, c;                \
	VUNPCKHPD Y11, Y13, d

// ROWS64 turns four columns of float64, from first on, into two rows.
#define ROWS64(first, a, b) \
	PAIR((first), (first+2), X8, Y8);   \
	PAIR((first+1), (first+3), X9, Y9); \
	VUNPCKLPD Y9, Y8, a;                \
	VUNPCKHPD Y9, Y8, b

// LINE stores a cache line of a row. A value less itself has bits set, which Y15 collects, only if it is NaN or infinite.
#define LINE(left, right, SUB) \
	VMOVUPS left, (DI);          \
	VMOVUPS right, 32(DI);       \
	SUB     left, left, left;    \
	SUB     right, right, right; \
	VORPS   left, right, left;   \
	VORPS   left, Y15, Y15;      \
	ADDQ    DX, DI

// func transposeAVX2(dst unsafe.Pointer, rowBytes int, columns *[lineBytes / 4]unsafe.Pointer, columnBytes int, wide bool) (finite bool)
TEXT ·transposeAVX2(SB), NOSPLIT, $0-41
	MOVQ dst+0(FP), DI
	MOVQ rowBytes+8(FP), DX
	MOVQ columns+16(FP), SI
	MOVQ columnBytes+24(FP), CX
	XORQ AX, AX
	VXORPS Y15, Y15, Y15
	CMPB wide+32(FP), $0
	JNE  float64

float32:
	ROWS32(0, Y0, Y1, Y2, Y3)
	ROWS32(8, Y4, Y5, Y6, Y7)
	LINE(Y0, Y4, VSUBPS)
	LINE(Y1, Y5, VSUBPS)
	LINE(Y2, Y6, VSUBPS)
	LINE(Y3, Y7, VSUBPS)
	ADDQ $16, AX
	CMPQ AX, CX
	JLT  float32
	JMP  done

float64:
	ROWS64(0, Y0, Y1)
	ROWS64(4, Y2, Y3)
	LINE(Y0, Y2, VSUBPD)
	LINE(Y1, Y3, VSUBPD)
	ADDQ $16, AX
	CMPQ AX, CX
	JLT  float64

done:
	VPTEST Y15, Y15
	SETEQ  finite+40(FP)
	VZEROUPPER
	RET
