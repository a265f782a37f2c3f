package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"

	"stallwatch/internal/bundle/owner"
	"stallwatch/internal/bundle/read/stagelog"
	"stallwatch/internal/facts"
)

const maxExtractedLine = 2000

// extractor gzips one log's stage lines. Gzip members can simply be joined, so
// logs are read in any order and none is held uncompressed.
type extractor struct {
	path    string
	packed  bytes.Buffer
	zipper  *gzip.Writer
	encoder *json.Encoder
	err     error
}

func (x *extractor) add(line stagelog.Line) {
	if x.zipper == nil {
		x.zipper = gzip.NewWriter(&x.packed)
		x.encoder = json.NewEncoder(x.zipper)
		x.encoder.SetEscapeHTML(false)
	}
	x.err = cmp.Or(x.err, x.encoder.Encode(struct {
		Log     string  `json:"server_log"`
		Stage   string  `json:"stage"`
		Value   float64 `json:"value"`
		Seconds float64 `json:"seconds"`
		Raw     string  `json:"raw"`
	}{x.path, line.Stage, line.Value, line.Seconds, string(line.Raw[max(0, len(line.Raw)-maxExtractedLine):])}))
}

func readLog(e *entry, content io.Reader, extract bool) (err error) {
	x := &extractor{path: e.Path}
	var seen func(stagelog.Line)
	if extract {
		seen = x.add
	}
	e.log, err = stagelog.Read(content, seen)
	if x.zipper != nil {
		err = errors.Join(err, x.err, x.zipper.Close())
	}
	e.Records, e.warnings, e.extract = len(e.log.Records), e.log.Faults.Warnings(e.Path), x.packed.Bytes()
	return err
}

type stageKey struct {
	facts.Owner
	name string
}

func (a *analysis) addStages(entries []*entry, owners owners, extract bool) {
	indices := map[stageKey]int{}
	extracted := []byte{}
	for _, e := range entries {
		if len(e.log.Records) == 0 {
			continue
		}
		a.StageRecords += len(e.log.Records)
		extracted = append(extracted, e.extract...)
		for _, stage := range stagesOf(e.log, owners.Of(e.Path)) {
			key := stageKey{stage.Owner, stage.Name}
			at, known := indices[key]
			if !known {
				indices[key], a.Stages = len(a.Stages), append(a.Stages, stage)
				continue
			}
			sum := &a.Stages[at]
			sum.Count, sum.Calls = sum.Count+stage.Count, sum.Calls+stage.Calls
			sum.Mean += (stage.Mean - sum.Mean) * float64(stage.Count) / float64(sum.Count)
		}
	}
	// Within an owner, stages keep the order in which they ran. What has no owner goes last.
	last := func(name string) string { return cmp.Or(name, "\U0010FFFF") }
	slices.SortStableFunc(a.Stages, func(x, y facts.Stage) int {
		return cmp.Or(cmp.Compare(last(x.Deployment), last(y.Deployment)), cmp.Compare(last(x.Scenario), last(y.Scenario)))
	})
	if extract {
		a.Attachments[facts.ExtractName] = extracted
	}
}

// stagesOf sums one log by owner and stage, without the lines of warm-up requests.
func stagesOf(log stagelog.Log, claim owner.Claim) []facts.Stage {
	// A line is printed as its stage ends. The longer the stage, the less likely it fits a request by chance.
	shareOf := claim.Split(len(log.Records), func(i int) owner.Moment {
		return owner.Moment{Stamp: log.Records[i].Stamp, Seconds: log.Records[i].Seconds, Weight: log.Records[i].Seconds}
	})
	type sum struct {
		facts.Stage
		order int32
		ranks map[int32]bool
	}
	var sums []*sum
	byKey := map[stageKey]*sum{}
	for i, record := range log.Records {
		share := shareOf(i)
		if share.Warmup {
			continue
		}
		key := stageKey{share.Owner, log.Stages[record.Stage]}
		s := byKey[key]
		if s == nil {
			s = &sum{facts.Stage{Owner: key.Owner, Name: key.name}, record.Stage, map[int32]bool{}}
			byKey[key], sums = s, append(sums, s)
		}
		s.Count++
		s.Mean += (record.Seconds - s.Mean) / float64(s.Count)
		s.ranks[record.Rank] = true
	}
	slices.SortStableFunc(sums, func(x, y *sum) int { return cmp.Compare(x.order, y.order) })
	stages := make([]facts.Stage, len(sums))
	for i, s := range sums {
		s.Calls = float64(s.Count) / float64(len(s.ranks))
		stages[i] = s.Stage
	}
	return stages
}
