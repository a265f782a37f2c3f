package nsys

import (
	"context"
	"database/sql"
)

// A global ID holds a machine, a process and a thread, in this order. The last two have idBits each.
const (
	idBits = 24
	idMask = 1<<idBits - 1
)

// visibleDevice is a GPU as one process numbers it. Under CUDA_VISIBLE_DEVICES, each may call another one 0.
type visibleDevice struct{ pid, number int64 }

func (x *export) readDevices(ctx context.Context) error {
	if x.has("TARGET_INFO_CUDA_DEVICE", "pid", "cudaId", "gpuId") {
		var pid, number, id sql.NullInt64
		err := x.eachRow(ctx, `SELECT pid, cudaId, gpuId FROM TARGET_INFO_CUDA_DEVICE`, []any{&pid, &number, &id}, func() {
			if pid.Valid && number.Valid && id.Valid {
				x.gpuIDs[visibleDevice{pid.Int64, number.Int64}] = id.Int64
			}
		})
		if err != nil {
			return err
		}
	}
	names, err := x.readDeviceNames(ctx)
	for id, name := range names {
		x.into.DeviceNames[int(id)] = name
	}
	// The numbers that the programs used are kept where they can be, since their logs have those.
	if x.processesAgree() {
		for visible, id := range x.gpuIDs {
			x.into.DeviceNames[int(visible.number)] = names[id]
		}
		clear(x.gpuIDs)
	}
	return err
}

func (x *export) readDeviceNames(ctx context.Context) (map[int64]string, error) {
	if !x.has("TARGET_INFO_GPU", "id", "name") {
		return nil, nil
	}
	var id sql.NullInt64
	var name sql.NullString
	names := map[int64]string{}
	err := x.eachRow(ctx, `SELECT id, name FROM TARGET_INFO_GPU`, []any{&id, &name}, func() { names[id.Int64] = name.String })
	return names, err
}

// processesAgree reports whether all processes have the same number for each GPU, and only for that one.
func (x *export) processesAgree() bool {
	idOf, numberOf := map[int64]int64{}, map[int64]int64{}
	for visible, id := range x.gpuIDs {
		idOf[visible.number] = id
		numberOf[id] = visible.number
	}
	for visible, id := range x.gpuIDs {
		if idOf[visible.number] != id || numberOf[id] != visible.number {
			return false
		}
	}
	return true
}

// gpuOf is the machine's number for an activity's GPU, or the process's own where that tells the GPUs apart.
func (x *export) gpuOf(e *event) int {
	if id, known := x.gpuIDs[visibleDevice{e.process() & idMask, e.device.Int64}]; known {
		return int(id)
	}
	return int(e.device.Int64)
}
