//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Four cells are decoded at once, one in each 64-bit lane, as up to three words counted from the
// cell's end. Registers that last through a round:
//
//	R8-R11  where the cells end      Y10  their digits, as a number
//	Y15     zero                     Y9   64 for each mark, plus the digits after it
//	Y14     all ones                 Y8   not zero in a lane that is left to the caller
//	Y13     the mark, less '0'       Y7   their length in bits, without a sign
//	Y12     all ones if negative     Y6   their length in bytes, without a sign
//	Y11     all ones if they start with a 0 that is not the whole cell

#define K(name) name(R12)

#define GATHER(a, b, c, d, y) \
	VPBROADCASTQ a, y;            \
	VPBROADCASTQ b, Y1;           \
	VPBROADCASTQ c, Y2;           \
	VPBROADCASTQ d, Y3;           \
	VPBLENDD     $0x0c, Y1, y, y; \
	VPBLENDD     $0xc0, Y3, Y2, Y2; \
	VPBLENDD     $0xf0, Y2, y, y

// WORD_VALUE leaves in Y0 the digits of the nth word as a number, with the mark closed up, and in Y3
// all ones if the word has no mark.
#define WORD_VALUE(n) \
	GATHER((-8-8*n)(SI)(R8*1), (-8-8*n)(SI)(R9*1), (-8-8*n)(SI)(R10*1), (-8-8*n)(SI)(R11*1), Y0); \
	VMOVDQU    (constants_wordBits+32*n)(R12), Y1;   \
	VPSUBUSW   Y7, Y1, Y1;                           \
	VPSLLVQ    Y1, Y14, Y1;                          \
	VPXOR      K(constants_zeroDigits), Y0, Y0;      \
	VPAND      Y1, Y0, Y0;                           \
	VPCMPEQB   Y13, Y0, Y1;                          \
	VPANDN     Y0, Y1, Y0;                           \
	VPSUBUSB   K(constants_nines), Y0, Y2;           \
	VPOR       Y2, Y8, Y8;                           \
	VPAND      (constants_places+32*n)(R12), Y1, Y2; \
	VPSADBW    Y15, Y2, Y2;                          \
	VPADDQ     Y2, Y9, Y9;                           \
	VPCMPEQQ   Y15, Y1, Y3;                          \
	VPADDQ     Y14, Y1, Y1;                          \
	VPANDN     Y1, Y3, Y1;                           \
	VPAND      Y0, Y1, Y1;                           \
	VPXOR      Y1, Y0, Y0;                           \
	VPSLLQ     $8, Y1, Y1;                           \
	VPOR       Y1, Y0, Y0;                           \
	VPMADDUBSW K(constants_tens), Y0, Y0;            \
	VPMADDWD   K(constants_hundreds), Y0, Y0;        \
	VPSRLQ     $32, Y0, Y1;                          \
	VPMULUDQ   K(constants_tenThousand), Y0, Y0;     \
	VPADDQ     Y1, Y0, Y0

// APPEND puts the eight digits of Y0, or seven if it had the mark, after those of Y10.
#define APPEND \
	VPAND    K(constants_ninetyMillion), Y3, Y3; \
	VPADDQ   K(constants_tenMillion), Y3, Y3;    \
	VPSRLQ   $32, Y10, Y1;                       \
	VPMULUDQ Y3, Y1, Y1;                         \
	VPMULUDQ Y3, Y10, Y10;                       \
	VPSLLQ   $32, Y1, Y1;                        \
	VPADDQ   Y0, Y10, Y10;                       \
	VPADDQ   Y1, Y10, Y10

// REFUSE_OVER leaves to the caller the lanes where y exceeds limit.
#define REFUSE_OVER(limit, y) \
	VPCMPGTQ limit, y, Y1; \
	VPOR     Y1, Y8, Y8

// DIVISOR leaves in Y5 ten to the power of the low three bits of y.
#define DIVISOR(y) \
	VPERMD K(constants_powers), y, Y5; \
	VPSLLQ $32, Y5, Y5

// GROW_DIVISOR multiplies Y5 by 1e8 where Y4 exceeds limit.
#define GROW_DIVISOR(limit) \
	VPCMPGTQ  limit, Y4, Y1;                       \
	VMULPD    K(constants_hundredMillion), Y5, Y2; \
	VBLENDVPD Y1, Y2, Y5, Y5

// func decodeAVX2(values []uint64, text []byte, bounds []int32, stride int, exponents []int64, mark byte, floats bool, k *constants) uint64
TEXT ·decodeAVX2(SB), NOSPLIT, $0-128
	MOVQ         values_base+0(FP), DI
	MOVQ         text_base+24(FP), SI
	MOVQ         bounds_base+48(FP), BX
	MOVQ         stride+72(FP), DX
	MOVQ         k+112(FP), R12
	SHLQ         $2, DX
	MOVBLZX      mark+104(FP), AX
	XORL         $0x30, AX
	VMOVD        AX, X13
	VPBROADCASTB X13, Y13
	VPXOR        Y15, Y15, Y15
	VPCMPEQB     Y14, Y14, Y14
	XORL         CX, CX
	XORL         R13, R13

round:
	// The first characters, and the lengths.
	LEAQ     (BX)(DX*2), AX
	MOVLQSX  (BX), R8
	MOVLQSX  (BX)(DX*1), R9
	MOVLQSX  (AX), R10
	MOVLQSX  (AX)(DX*1), R11
	GATHER(1(SI)(R8*1), 1(SI)(R9*1), 1(SI)(R10*1), 1(SI)(R11*1), Y4)
	GATHER((BX), (BX)(DX*1), (AX), (AX)(DX*1), Y0)
	MOVL     4(BX), R8
	MOVL     4(BX)(DX*1), R9
	MOVL     4(AX), R10
	MOVL     4(AX)(DX*1), R11
	PREFETCHT0 64(SI)(R8*1)
	PREFETCHT0 64(SI)(R9*1)
	PREFETCHT0 64(SI)(R10*1)
	PREFETCHT0 64(SI)(R11*1)
	LEAQ     (BX)(DX*4), BX
	VPSLLQ   $32, Y0, Y1
	VPSUBD   Y1, Y0, Y0
	VPSRLQ   $32, Y0, Y0
	VPADDQ   Y14, Y0, Y0
	VPAND    K(constants_lowByte), Y4, Y1
	VPCMPEQQ K(constants_minus), Y1, Y12
	VPADDQ   Y12, Y0, Y6
	VPSLLQ   $3, Y6, Y7
	VPAND    K(constants_eight), Y12, Y1
	VPSRLVQ  Y1, Y4, Y4
	VPAND    K(constants_lowByte), Y4, Y4
	VPCMPEQQ K(constants_zeroDigit), Y4, Y11
	VPADDQ   Y14, Y0, Y0
	VPCMPGTQ Y15, Y0, Y0
	VPAND    Y0, Y11, Y11

	VPXOR     Y8, Y8, Y8
	VPXOR     Y9, Y9, Y9
	VPCMPGTQ  K(constants_eight), Y6, Y1
	VMOVMSKPD Y1, AX
	ORQ       exponents_len+88(FP), AX
	JNZ       long

	WORD_VALUE(0)
	VMOVDQA Y0, Y10
	CMPB    floats+105(FP), $0
	JEQ     integers

	// Both the digits and the power of ten are exact, so one division rounds correctly.
	DIVISOR(Y9)
	VPOR   K(constants_two52), Y10, Y10
	VSUBPD K(constants_two52), Y10, Y10
	VDIVPD Y5, Y10, Y10

signFloats:
	REFUSE_OVER(K(constants_oneMark), Y9)
	VPSLLQ $63, Y12, Y12
	VPOR   Y12, Y10, Y10

store:
	// A cell needs a digit, and a mark if it starts with a 0.
	VMOVDQU   Y10, (DI)(CX*8)
	VPSRLQ    $6, Y9, Y9
	VPCMPEQQ  Y15, Y9, Y0
	VPAND     Y11, Y0, Y0
	VPOR      Y0, Y8, Y8
	VPCMPEQQ  Y15, Y8, Y8
	VPCMPGTQ  Y9, Y6, Y0
	VPAND     Y0, Y8, Y8
	VMOVMSKPD Y8, AX
	XORL      $15, AX
	SHLQ      CX, AX
	ORQ       AX, R13
	ADDQ      $4, CX
	LEAQ      4(CX), AX
	CMPQ      AX, values_len+8(FP)
	JLE       round
	MOVQ      R13, ret+120(FP)
	VZEROUPPER
	RET

integers:
	VPOR   Y9, Y8, Y8
	VPXOR  Y12, Y10, Y10
	VPSUBQ Y12, Y10, Y10
	JMP    store

long:
	VPXOR     Y10, Y10, Y10
	VPCMPGTQ  K(constants_sixteen), Y6, Y1
	VMOVMSKPD Y1, AX
	TESTL     AX, AX
	JZ        twoWords
	WORD_VALUE(2)
	VMOVDQA   Y0, Y10
	REFUSE_OVER(K(constants_longest), Y6)

	// Whole numbers must fit an int64. With a mark, which is worth at least 80 here, all 19 digits fit.
	VPADDQ K(constants_limit), Y9, Y0
	REFUSE_OVER(Y0, Y10)

twoWords:
	WORD_VALUE(1)
	APPEND
	WORD_VALUE(0)
	APPEND
	CMPB floats+105(FP), $0
	JEQ  integers

	VPAND    K(constants_placeBits), Y9, Y4
	CMPQ     exponents_len+88(FP), $0
	JEQ      divide
	MOVQ     exponents_base+80(FP), AX
	VPSUBQ   (AX)(CX*8), Y4, Y4
	VPCMPGTQ Y4, Y15, Y1
	VPOR     Y1, Y8, Y8
	REFUSE_OVER(K(constants_mostPlaces), Y4)

divide:
	// The divisor, at most 1e22, is exact.
	DIVISOR(Y4)
	GROW_DIVISOR(K(constants_seven))
	GROW_DIVISOR(K(constants_fifteen))

	// The digits are exactly Y2 + Y0, where Y2 is their nearest float.
	VPSRLQ   $32, Y10, Y0
	VPOR     K(constants_two84), Y0, Y0
	VSUBPD   K(constants_two84), Y0, Y0
	VPBLENDD $0xaa, K(constants_two52), Y10, Y1
	VSUBPD   K(constants_two52), Y1, Y1
	VADDPD   Y0, Y1, Y2
	VSUBPD   Y2, Y0, Y0
	VADDPD   Y1, Y0, Y0

	// The quotient Y3 leaves an exact remainder, which gives the correction Y2 to about 51 bits.
	VDIVPD       Y5, Y2, Y3
	VFNMADD231PD Y5, Y3, Y2
	VADDPD       Y0, Y2, Y2
	VDIVPD       Y5, Y2, Y2

	// The sum is right if a far larger error in the correction, either way, would not change it.
	VMULPD K(constants_margin), Y2, Y0
	VADDPD Y0, Y2, Y1
	VSUBPD Y0, Y2, Y2
	VADDPD Y1, Y3, Y10
	VADDPD Y2, Y3, Y2
	VPXOR  Y10, Y2, Y2
	VPOR   Y2, Y8, Y8
	JMP    signFloats
