// What the NEON filters share. One probe's 16 scores are in V0-V3, and its limit fills V26.

#define HIT    R0 // the next to be written
#define COUNT  R1 // of the hits that are kept
#define PANEL  R2
#define END    R3 // of all panels
#define NUMBER R4 // of the panel
#define PROBE  R5
#define INDEX  R6 // of the probe
#define PROBES R7 // how many there are
#define BITS   R8 // has bit i set in byte i
#define MASK   R9

#define START_FILTER \
	MOVD hits_base+0(FP), HIT      \
	MOVD panels_base+24(FP), PANEL \
	MOVD panels_len+32(FP), END    \
	MOVD probes_len+80(FP), PROBES \
	ADD  PANEL, END                \
	MOVD ZR, COUNT                 \
	MOVD ZR, NUMBER                \
	LOAD_BITS

#define LOAD_BITS MOVD $0x8040201008040201, BITS

#define CONVERT_SCORES(from) SCVTF_4S(from, 0); SCVTF_4S(from+1, 1); SCVTF_4S(from+2, 2); SCVTF_4S(from+3, 3)

// UNLESS_ANY_WITHIN jumps if no score is within the limit. It uses V4 and V5.
#define UNLESS_ANY_WITHIN(target) \
	FMINNM_4S(1, 0, 4) \
	FMINNM_4S(3, 2, 5) \
	FMINNM_4S(5, 4, 4) \
	FCMGE_4S(4, 26, 4) \
	UMAXP_16B(4, 4, 4) \
	FMOVD F4, MASK     \
	CBZ   MASK, target

// STORE_MASK compares the scores with the limit, for the hit. It leaves in V0 a full byte for each
// row that is within, and uses V1-V3.
#define STORE_MASK \
	FCMGE_4S(0, 26, 0)           \
	FCMGE_4S(1, 26, 1)           \
	FCMGE_4S(2, 26, 2)           \
	FCMGE_4S(3, 26, 3)           \
	VUZP1 V1.H8, V0.H8, V0.H8    \
	VUZP1 V3.H8, V2.H8, V2.H8    \
	VUZP1 V2.B16, V0.B16, V0.B16 \
	VDUP  BITS, V1.D2            \
	VAND  V0.B16, V1.B16, V1.B16 \
	VADDP V1.B16, V1.B16, V1.B16 \
	VADDP V1.B16, V1.B16, V1.B16 \
	VADDP V1.B16, V1.B16, V1.B16 \
	FMOVD F1, MASK               \
	MOVH  MASK, Hit_Mask(HIT)

#define KEEP_HIT \
	VST1 [V0.S4, V1.S4, V2.S4, V3.S4], (HIT) \
	MOVW NUMBER, Hit_Panel(HIT)              \
	MOVH INDEX, Hit_Probe(HIT)               \
	STORE_MASK                               \
	ADD  $Hit__size, HIT                     \
	ADD  $1, COUNT
