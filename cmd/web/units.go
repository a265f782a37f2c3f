package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"stallwatch/handlers"

	"github.com/dustin/go-humanize"
)

// byteSize is a flag such as 20GB or 512MiB.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || int64(size) <= 0 {
		return fmt.Errorf("%q is not a size such as 20GB", text)
	}
	*b = byteSize(size)
	return nil
}

// count is a flag of 1 or more.
type count int

func (c *count) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a whole number of 1 or more", text)
	}
	*c = count(n)
	return nil
}

// period is a flag such as 90d or 2h30m.
type period time.Duration

func (p *period) UnmarshalText(text []byte) error {
	length, err := time.ParseDuration(string(text))
	if days, isDays := strings.CutSuffix(string(text), "d"); isDays {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		length = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || length <= 0 {
		return fmt.Errorf("%q is not a period such as 30s, 2h or 90d", text)
	}
	*p = period(length)
	return nil
}

// price is an amount of money, in no particular currency.
type price float64

func (p *price) UnmarshalText(text []byte) error {
	amount, err := strconv.ParseFloat(string(text), 64)
	if isUsable := err == nil && amount >= 0 && amount <= handlers.MaxPrice; !isUsable {
		return fmt.Errorf("%q is not a price such as 2.50", text)
	}
	*p = price(amount)
	return nil
}
