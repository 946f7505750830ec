//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPREAD(value, x, y) \
	MOVL         value, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTB x, y

// EITHER stores a bit for each byte of text that equals a or b.
#define EITHER(text, a, b, to) \
	VPCMPEQB  text, a, Y1; \
	VPCMPEQB  text, b, Y2; \
	VPOR      Y1, Y2, Y1;  \
	VPMOVMSKB Y1, AX;      \
	MOVL      AX, to

// HALF classifies the nth 32 bytes at SI.
#define HALF(n) \
	VMOVDQU   (32*n)(SI), Y0;                       \
	VPCMPEQB  Y0, Y8, Y1;                           \
	VPMOVMSKB Y1, AX;                               \
	MOVL      AX, (classes_quotes+4*n)(DI);         \
	EITHER(Y0, Y9, Y10, (classes_lineEnds+4*n)(DI)); \
	EITHER(Y0, Y11, Y12, (classes_separators+4*n)(DI))

// func classifyAVX2(out []classes, text []byte, a, b byte)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-50
	MOVQ    out_base+0(FP), DI
	MOVQ    out_len+8(FP), CX
	MOVQ    text_base+24(FP), SI
	MOVBLZX a+48(FP), R8
	MOVBLZX b+49(FP), R9
	SPREAD($0x22, X8, Y8)
	SPREAD($0x0a, X9, Y9)
	SPREAD($0x0d, X10, Y10)
	SPREAD(R8, X11, Y11)
	SPREAD(R9, X12, Y12)

next:
	SUBQ $1, CX
	JLT  done
	HALF(0)
	HALF(1)
	ADDQ $64, SI
	ADDQ $classes__size, DI
	JMP  next

done:
	VZEROUPPER
	RET

// LIST moves the lowest bit of AX to the nth place at R8. With none left it writes a stray value,
// which costs less than a branch and is overwritten.
#define LIST(n) \
	TZCNTQ AX, BX; \
	BLSRQ  AX, AX; \
	ADDL   DX, BX; \
	MOVL   BX, (4*n)(R8)

// func listBitsBMI(out []int32, words []uint64, base int32) int
TEXT ·listBitsBMI(SB), NOSPLIT, $0-64
	MOVQ out_base+0(FP), DI
	MOVQ words_base+24(FP), SI
	MOVQ words_len+32(FP), CX
	MOVL base+48(FP), DX
	XORL R9, R9

next:
	SUBQ    $1, CX
	JLT     done
	MOVQ    (SI), AX
	LEAQ    (DI)(R9*4), R8
	POPCNTQ AX, BX
	ADDQ    BX, R9

four:
	LIST(0)
	LIST(1)
	LIST(2)
	LIST(3)
	ADDQ  $16, R8
	TESTQ AX, AX
	JNZ   four
	ADDQ  $8, SI
	ADDL  $64, DX
	JMP   next

done:
	MOVQ R9, ret+56(FP)
	RET

// func unescapeAVX2(out, content []byte) int
TEXT ·unescapeAVX2(SB), NOSPLIT, $0-56
	MOVQ out_base+0(FP), DI
	MOVQ content_base+24(FP), SI
	MOVQ content_len+32(FP), CX
	SPREAD($0x22, X8, Y8)

	// Copy 64 bytes, and go on from the first quote among them. CX bytes are left.
copy:
	VMOVDQU   (SI), Y0
	VMOVDQU   32(SI), Y1
	VMOVDQU   Y0, (DI)
	VMOVDQU   Y1, 32(DI)
	VPCMPEQB  Y0, Y8, Y0
	VPCMPEQB  Y1, Y8, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	TZCNTQ    AX, AX
	LEAQ      1(AX), BX
	CMPQ      BX, CX
	JGE       last
	CMPB      (SI)(AX*1), $0x22
	JNE       advance
	XORL      DX, DX
	CMPB      (SI)(BX*1), $0x22
	SETEQ     DX
	MOVB      $0x22, (DI)(AX*1)
	MOVQ      BX, AX
	ADDQ      DX, SI
	SUBQ      DX, CX

advance:
	ADDQ AX, SI
	ADDQ AX, DI
	SUBQ AX, CX
	JMP  copy

	// At most 65 bytes are left, and no pair of quotes.
last:
	MOVB 64(SI), AX
	MOVB AX, 64(DI)
	ADDQ CX, DI
	SUBQ out_base+0(FP), DI
	MOVQ DI, ret+48(FP)
	VZEROUPPER
	RET
