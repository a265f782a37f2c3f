package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"stallwatch/internal/training/span"
)

// Profile is what the agent reads of a profile.
type Profile struct {
	span.ProfileRequest
	Status, Problem string
	Ranks           []int
	ReportID        string `json:"report_id"`
}

// IsPending reports whether the profile has yet to end.
func (p Profile) IsPending() bool { return p.Status == "waiting" || p.Status == "packing" }

func profilesPath(run string) string { return "/api/v1/runs/" + url.PathEscape(run) + "/profiles" }

func parseProfile(body []byte, err error) (Profile, error) {
	if err != nil {
		return Profile{}, err
	}
	var profile Profile
	if err := json.Unmarshal(body, &profile); err != nil || profile.ID == 0 {
		return Profile{}, errNotStallwatch
	}
	return profile, nil
}

// AskForProfile asks once for a trace of some steps from each rank of a live run.
func (c *Client) AskForProfile(ctx context.Context, run string, steps int) (Profile, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	r, err := c.request(ctx, http.MethodPost, profilesPath(run), url.Values{"steps": {strconv.Itoa(steps)}}, nil)
	if err != nil {
		return Profile{}, err
	}
	profile, err := parseProfile(c.do(r))
	if hasStatus(err, http.StatusNotFound) {
		if _, unknown := c.get(ctx, "/api/v1/runs/"+url.PathEscape(run), nil); unknown == nil {
			return profile, &Refusal{http.StatusNotFound, "it has the run, but is of a release that cannot profile; upgrade it"}
		}
	}
	return profile, err
}

// Profile fetches a profile as it stands.
func (c *Client) Profile(ctx context.Context, run string, id int64) (Profile, error) {
	return parseProfile(c.get(ctx, fmt.Sprint(profilesPath(run), "/", id), nil))
}

// AnswerProfile sends a rank's answer once, with its gzipped trace if it has one.
func (c *Client) AnswerProfile(ctx context.Context, run string, answer span.ProfileAnswer, trace []byte) error {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	query := url.Values{
		"round": {fmt.Sprint(answer.Round)}, "rank": {fmt.Sprint(answer.Rank)}, "outcome": {string(answer.Outcome)}, "detail": {answer.Detail},
	}
	r, err := c.request(ctx, http.MethodPost, fmt.Sprint(profilesPath(run), "/", answer.ID, "/answers"), query, bytes.NewReader(trace))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/gzip")
	_, err = c.do(r)
	return err
}
