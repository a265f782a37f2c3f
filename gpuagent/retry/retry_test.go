package retry

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

type answer struct{ final bool }

func (answer) Error() string   { return "refused" }
func (a answer) IsFinal() bool { return a.final }

var errDown = errors.New("down")

func TestHowLongARequestIsTried(t *testing.T) {
	final := fmt.Errorf("run: %w", answer{final: true})
	failing := func(err error) func(int) error { return func(int) error { return err } }
	slow := func(try int) error {
		if try == 1 {
			time.Sleep(time.Hour)
		}
		return errDown
	}
	progressing := func(try int) error {
		if try <= 10 {
			return Progressed(errDown)
		}
		return errDown
	}
	minute := Options{For: time.Minute}
	for name, c := range map[string]struct {
		options Options
		try     func(number int) error
		want    error
		takes   time.Duration
	}{
		"success":                     {minute, failing(nil), nil, 0},
		"a server that stays down":    {minute, failing(errDown), errDown, time.Minute},
		"a refusal that may pass":     {minute, failing(answer{}), answer{}, time.Minute},
		"a final refusal":             {minute, failing(final), final, 0},
		"stopped":                     {minute, failing(Stop(errDown)), errDown, 0},
		"stopped with a final answer": {minute, failing(Stop(final)), final, 0},
		"no time allowed":             {Options{}, failing(errDown), errDown, 0},
		"a slow try":                  {minute, slow, errDown, time.Hour},
		"a slow try, not counted":     {Options{For: time.Minute, PausesOnly: true}, slow, errDown, time.Hour + time.Minute},
		"progress":                    {Options{For: time.Second}, progressing, errDown, 9*firstPause + time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				tries := 0
				err := Do(t.Context(), c.options, func() error {
					tries++
					return c.try(tries)
				})
				assert.Equal(t, c.want, err)
				assert.Equal(t, c.takes, time.Since(began))
			})
		})
	}
}

func TestAPauseEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := Options{For: time.Hour, OnPause: func(error, time.Duration) { cancel() }}
	assert.ErrorIs(t, Do(ctx, options, func() error { return errDown }), context.Canceled)
}
