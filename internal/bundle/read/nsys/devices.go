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
	if !x.has("TARGET_INFO_GPU", "id", "name") {
		return nil
	}
	var id sql.NullInt64
	var name sql.NullString
	return x.eachRow(ctx, `SELECT id, name FROM TARGET_INFO_GPU`, []any{&id, &name}, func() { x.into.DeviceNames[int(id.Int64)] = name.String })
}

// gpuOf is the machine's number for an activity's GPU, or the process's own where the export does not say.
func (x *export) gpuOf(e *event) int {
	if id, known := x.gpuIDs[visibleDevice{e.process() & idMask, e.device.Int64}]; known {
		return int(id)
	}
	return int(e.device.Int64)
}
