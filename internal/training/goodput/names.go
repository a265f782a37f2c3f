package goodput

import "slices"

// nameID stands for the name of a span, phase or event.
type nameID uint16

// These are the positions that newNames gives.
const (
	stepName nameID = iota
	checkpointName
	lostName
	otherName
	// stagingName is for the copy that starts an asynchronous save. It is checkpoint time, but saves nothing yet.
	stagingName
)

// maxNames bounds a run whose trainer puts a number into every name.
const maxNames = 1000

// The categories that the accounts themselves give a meaning.
const (
	Step         = "step"
	Checkpoint   = "checkpoint"
	Eval         = "eval"
	Compilation  = "compilation"
	DataLoading  = "data_loading"
	Idle         = "idle"
	Restart      = "restart"
	LostProgress = "lost_progress"
	Stalling     = "stall"
	// WallTime is the sum of a breakdown's other entries.
	WallTime = "wall_time"
)

// names numbers the names in a run, so that an item need not hold a string.
type names struct {
	List []string
	ids  map[string]nameID
}

func newNames() names {
	return names{List: []string{Step, Checkpoint, LostProgress, "(other names)", Checkpoint}}
}

func (n *names) id(name string) nameID {
	if id, ok := n.ids[name]; ok {
		return id
	}
	at := slices.Index(n.List, name)
	if at < 0 {
		if len(n.List) >= maxNames {
			return otherName
		}
		at = len(n.List)
		n.List = append(n.List, name)
	}
	if n.ids == nil {
		n.ids = map[string]nameID{}
	}
	n.ids[name] = nameID(at)
	return nameID(at)
}
