package sampler

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVisible(t *testing.T) {
	uuids := [][]string{{"GPU-aa11"}, {"GPU-aa22", "MIG-cc33"}, {"GPU-bb44"}, nil}
	for list, want := range map[string][]int{
		"all": {0, 1, 2, 3}, "2, 0": {2, 0}, "1,": {1}, "1,1": {1}, "0,9,1": {0}, "0,-1,1": {0}, "-1": nil, "NoDevFiles": nil,
		"GPU-bb44,GPU-aa2": {2, 1}, "GPU-aa": nil, "MIG-cc33": {1}, "MIG-GPU-bb44/1/0": {2},
	} {
		assert.Equal(t, want, visible(list, uuids), list)
	}
}

func TestSharesCoverOnlyTheTimeBetweenReadings(t *testing.T) {
	before := map[string]counter{"busy": {900, 1000}, "still": {1, 2}, "reset": {5, 5}}
	now := map[string]counter{"busy": {901, 1004}, "still": {1, 2}, "reset": {0, 6}, "new": {1, 2}}
	assert.Equal(t, values{"busy": 25, "reset": 0}, shares(before, now))
}

func TestPressureIsTheTimeInWhichSomeTaskWaited(t *testing.T) {
	const file = "some avg10=1.50 avg60=0.20 avg300=0.00 total=2500000\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=7\n"
	assert.Equal(t, "2500000", pressureTotal.FindStringSubmatch(file)[1])
}
