package monitor

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// MemoryLimit returns the bytes that this process's cgroup, v1 or v2, allows; 0 if there is no limit.
func MemoryLimit() int64 {
	limit, err := memlimit.FromCgroup()
	if err != nil || limit > math.MaxInt64 {
		return 0
	}
	return int64(limit)
}
