package telemetry_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/read/telemetry"
)

// describe gives each sample as "gpu: utilisation power clock", with a * if it has a time.
func describe(t *testing.T, text string) (samples []string, faults int) {
	file, err := telemetry.Parse(strings.NewReader(text))
	require.NoError(t, err)
	for _, series := range file.Series {
		for _, s := range series.Samples {
			samples = append(samples, fmt.Sprintf("%d: %v%s", series.GPU, s.Values[:3], map[bool]string{true: "*"}[s.Stamp.Known()]))
		}
	}
	return samples, len(file.Faults.Warnings(""))
}

func TestFormats(t *testing.T) {
	const header = "timestamp, index, utilization.gpu [%], power.draw [W], clocks.current.sm [MHz]\n"
	record := func(name string, value float64, gpu int) string {
		return fmt.Sprintf(`{"kind":"metric","name":%q,"start_ns":1790000000000000000,"value":%g,"attrs":{"host":"h","gpu":%d}}`+"\n", name, value, gpu)
	}
	for name, text := range map[string]string{
		"csv":         header + "2026/03/02 09:00:00.100, 1, 0 %, [N/A], 345 MHz\n" + header + "2026/03/02 09:00:00.100, 0, 99 %, 520.50 W, 1965 MHz\n",
		"spreadsheet": "Night run;;\r\n\r\nclocks.sm;\"power.draw [W]\";uuid;Timestamp;utilization.gpu\r\n1.965;520,5;GPU-a;2026-03-02 09:00:00;99\r\n;;;;\r\n345;;GPU-b;2026-03-02 09:00:00;0\r\n",
		"dmon":        "#Date Time gpu pwr gtemp sm mclk pclk\n#YYYYMMDD HH:MM:SS Idx W C % MHz MHz\n 20260302 09:00:00 0 520.5 60 99 2619 1965\n 20260302 09:00:00 1 - 30 0 2619 345\n",
		"watch":       record("gpu.utilization_pct", 99, 0) + record("gpu.power_w", 520.5, 0) + record("gpu.sm_clock_mhz", 1965, 0) + record("gpu.throttle_reasons", 4, 0) + record("gpu.utilization_pct", 0, 1) + record("gpu.sm_clock_mhz", 345, 1),
	} {
		require.True(t, telemetry.Recognise([]byte(text)), name)
		samples, faults := describe(t, text)
		require.Equal(t, []string{"0: [99 520.5 1965]*", "1: [0 NaN 345]*"}, samples, name)
		require.Zero(t, faults, name)
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	samples, faults := describe(t, "utilization.gpu [%], power.draw [W]\n5 %, 30 W\nUnable to determine the device handle\nlots, 31 W\n7 %")
	require.Equal(t, []string{"-1: [5 30 NaN]", "-1: [NaN 31 NaN]"}, samples)
	require.Equal(t, 3, faults)
}

func TestLookAlikes(t *testing.T) {
	for _, text := range []string{
		"# gpu pid type sm mem command\n", "nvidia-smi --query-gpu=index,utilization.gpu,power.draw --format=csv\n", "# the gpu is busy\n", "0, 99 %, 520 W\n",
	} {
		require.False(t, telemetry.Recognise([]byte(text)), text)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("index, power.draw [W]\n0, \"1,5\"\n# gpu sm\n0 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		samples, _ := describe(t, text)
		require.NotContains(t, strings.Join(samples, ""), "Inf")
	})
}
