package parsed

import "stallwatch/internal/bundle/logtime"

// StageLog is the stage timings in one server's log.
type StageLog struct {
	Stages  []string // in order of first appearance
	Records []StageRecord
	// Extract is the records' own lines, as gzipped JSON Lines. It is empty unless attachments were asked for.
	Extract []byte
}

// StageRecord is one report of a stage.
type StageRecord struct {
	Stamp   logtime.Stamp
	Seconds float64
	Stage   int32 // an index into StageLog.Stages
	Rank    int32 // -1 if the line names none
}
