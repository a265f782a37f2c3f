package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

// runSampler runs each sampler that it is given on the manifest, and prints every batch's durations.
const runSampler = `
import csv, json, sys, warnings
from lhotse import CutSet, MonoCut
warnings.simplefilter("ignore")
rows = list(csv.DictReader(open(sys.argv[1])))
epochs = []
for code in sys.argv[2:]:
    names = {"cuts": CutSet.from_cuts(MonoCut(row["id"], 0, float(row["duration"]), 0) for row in rows)}
    exec(code, names)
    epochs.append([[cut.duration for cut in batch] for batch in names["sampler"]])
print(json.dumps(epochs))
`

// fits is the largest batch of a model whose memory grows faster than its input.
func fits(seconds float64) int { return int(600 / (seconds + seconds*seconds/30)) }

func TestLhotseDoesWhatWeSay(t *testing.T) {
	python := testkit.Program(t, "python3")
	if exec.Command(python, "-c", "import importlib.util as u; assert u.find_spec('lhotse')").Run() != nil {
		testkit.Unavailable(t, python+" has no Lhotse")
	}
	// Most clips lie just under 16 s, as read speech does. Some are exactly on an edge.
	const rows = 4000
	random := rand.New(rand.NewPCG(3, 4))
	manifest := "id,duration\n"
	for i := range rows {
		seconds := []float64{1 + 15*random.Float64(), 14 + random.NormFloat64(), 14 + random.NormFloat64(), math.Ceil(17 * random.Float64())}[i%4]
		manifest += fmt.Sprintf("c%d,%.2f\n", i, seconds)
	}
	var measured []string
	for _, seconds := range []float64{4, 8, 16, 32} {
		measured = append(measured, fmt.Sprintf(`{"max_duration_s": %g, "micro_batch_size": %d}`, seconds, fits(seconds)))
	}
	root := testkit.Files{"m.csv": manifest, "c.json": `{"stallwatch_calibration": 1, "max_batch": 4096, "buckets": [` + strings.Join(measured, ",") + `]}`}.Folder(t)
	type loader struct {
		Steps   int
		Padding float64 `json:"padding_pct"`
		Lhotse  string
	}
	var report struct {
		Manifests []struct {
			Loader loader
			Best   loader `json:"best_loader"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "analyze", root, "--format", "json")), &report))
	told := []loader{report.Manifests[0].Loader, report.Manifests[0].Best}
	printed, err := exec.CommandContext(t.Context(), python, "-c", runSampler, filepath.Join(root, "m.csv"), told[0].Lhotse, told[1].Lhotse).Output()
	require.NoError(t, err)
	var epochs [][][]float64
	require.NoError(t, json.Unmarshal(printed, &epochs))
	require.Less(t, len(epochs[1]), len(epochs[0]))
	for i, batches := range epochs {
		var seen int
		var content, padded float64
		for _, batch := range batches {
			longest := 0.0
			for _, seconds := range batch {
				content += seconds
				longest = max(longest, seconds)
			}
			require.LessOrEqual(t, len(batch), fits(longest))
			seen += len(batch)
			padded += float64(len(batch)) * longest
		}
		require.Equal(t, rows, seen)
		require.InEpsilon(t, len(batches), told[i].Steps, 0.1)
		require.InEpsilon(t, 100*(1-content/padded), told[i].Padding, 0.1)
	}
}
