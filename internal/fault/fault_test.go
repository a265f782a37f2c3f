package fault_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/fault"
)

func TestAWrappedErrorKeepsItsCodeAndFieldButNotItsWrapping(t *testing.T) {
	err := fmt.Errorf("reading /srv/data: %w", fault.InField("buckets", "give 2 to %d edges", 9))
	require.Equal(t, &fault.Error{Code: fault.Invalid, Message: "give 2 to 9 edges", Field: "buckets"}, fault.Of(err))
	require.True(t, fault.Is(err, fault.Invalid))
	require.False(t, fault.Is(err, fault.NotFound))
}

func TestAnyOtherErrorIsInternalAndHidden(t *testing.T) {
	hidden := fault.Of(errors.New("open /srv/data/secret: permission denied"))
	require.Equal(t, fault.Internal, hidden.Code)
	require.NotContains(t, hidden.Message, "secret")
	require.False(t, fault.Is(nil, fault.Internal))
}
