package stagelog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/read/stagelog"
)

func TestAStartUpRunIsNoRequest(t *testing.T) {
	took := func(stage string, seconds int) string {
		return fmt.Sprintf("[DiffusionPipelineProfiler] Pipe.%s took %ds\n", stage, seconds)
	}
	request := func(seconds int) string { return took("encoder.forward", seconds) + took("forward", seconds) }
	const (
		dummy  = "INFO dummy run to warm up the model\n"
		ready  = "INFO [Omni] AsyncOmniEngine initialized in 90.00 seconds\n"
		served = "INFO: \"POST /v1/videos HTTP/1.1\" 200 OK\n"
	)
	for name, c := range map[string]struct {
		log      string
		want     []float64
		warnings int
	}{
		"two ranks":          {dummy + request(9) + request(9) + ready + request(1), []float64{1, 1}, 0},
		"a restart":          {request(1) + dummy + request(9) + ready + request(2), []float64{1, 1, 2, 2}, 0},
		"two runs":           {dummy + request(9) + dummy + request(8) + ready + request(1), []float64{1, 1}, 0},
		"no word of its end": {dummy + request(9) + request(1) + dummy + request(9) + request(2), []float64{1, 1, 2, 2}, 0},
		"a late word":        {dummy + request(9) + request(1) + served + ready, []float64{1, 1}, 0},
		"no end at all":      {dummy + took("diffuse", 9) + took("diffuse", 1), []float64{9, 1}, 1},
		"SGLang": {"Processing warmup req... (1/1)\n[Denoise] finished in 9 seconds\nWarmup req (1/1) processed in 9.00 seconds\n" +
			"[Denoise] finished in 1 seconds\n", []float64{1}, 0},
	} {
		var kept, extracted []float64
		log, err := stagelog.Parse(strings.NewReader(c.log), func(line stagelog.Line) { extracted = append(extracted, line.Seconds) })
		require.NoError(t, err)
		for _, record := range log.Records {
			kept = append(kept, record.Seconds)
		}
		require.Equal(t, c.want, kept, name)
		require.Equal(t, c.want, extracted, name)
		require.Len(t, log.Faults.Warnings("log"), c.warnings, name)
	}
}
