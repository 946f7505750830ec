//go:build !purego

#include "textflag.h"

// SPREAD fills x with the byte in AX.
#define SPREAD(x) \
	IMUL3L $0x01010101, AX, AX; \
	MOVQ   AX, x;               \
	PSHUFD $0, x, x

// MATCH adds to X1 the bytes of X0 that equal those of x.
#define MATCH(x) \
	MOVO    X0, X2; \
	PCMPEQB x, X2;  \
	POR     X2, X1

// MARK stores the 16 bits for the nth 16 bytes at SI.
#define MARK(n) \
	MOVOU    (16*n)(SI), X0; \
	MOVO     X0, X1;         \
	PCMPEQB  X8, X1;         \
	MATCH(X9);               \
	MATCH(X10);              \
	MATCH(X11);              \
	MATCH(X12);              \
	PMOVMSKB X1, AX;         \
	MOVW     AX, (2*n)(DI)

// func markWords(marks []uint64, text []byte, a, b byte)
TEXT ·markWords(SB), NOSPLIT, $0-50
	MOVQ    marks_base+0(FP), DI
	MOVQ    marks_len+8(FP), CX
	MOVQ    text_base+24(FP), SI
	MOVL    $0x22, AX
	SPREAD(X8)
	MOVL    $0x0a, AX
	SPREAD(X9)
	MOVL    $0x0d, AX
	SPREAD(X10)
	MOVBLZX a+48(FP), AX
	SPREAD(X11)
	MOVBLZX b+49(FP), AX
	SPREAD(X12)
	TESTQ   CX, CX
	JZ      done

loop:
	MARK(0)
	MARK(1)
	MARK(2)
	MARK(3)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  loop

done:
	RET
