package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

type comment struct {
	ID   int               `json:"id"`
	User map[string]string `json:"user"`
	Body string            `json:"body"`
}

// thread stands in for the comments of a pull request on GitHub.
type thread struct {
	sync.Mutex
	comments []comment
}

func (p *thread) add(login, body string) {
	p.comments = append(p.comments, comment{len(p.comments), map[string]string{"login": login}, body})
}

func (p *thread) all() []comment {
	p.Lock()
	defer p.Unlock()
	return slices.Clone(p.comments)
}

func (p *thread) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.Lock()
	defer p.Unlock()
	var sent comment
	_ = json.NewDecoder(r.Body).Decode(&sent)
	call := r.Method + " " + r.URL.Path
	switch id, isEdit := strings.CutPrefix(call, "PATCH /repos/o/r/issues/comments/"); {
	case r.Header.Get("Authorization") != "Bearer t":
		w.WriteHeader(http.StatusUnauthorized)
	case call == "GET /repos/o/r/issues/7/comments":
		page, _ := strconv.Atoi(r.URL.Query().Get("page"))
		_ = json.NewEncoder(w).Encode(p.comments[min(100*(page-1), len(p.comments)):min(100*page, len(p.comments))])
	case call == "POST /repos/o/r/issues/7/comments":
		p.add("github-actions[bot]", sent.Body)
	case isEdit:
		index, _ := strconv.Atoi(id)
		p.comments[index].Body = sent.Body
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func TestTheManualsRecipeKeepsOneComment(t *testing.T) {
	h := newHost(t)
	testkit.Program(t, "curl")
	testkit.Program(t, "jq")
	manual, err := os.ReadFile("../docs/ci.md")
	require.NoError(t, err)
	script := regexp.MustCompile("(?s)```bash\n(#!.*?)```").FindSubmatch(manual)
	require.NotNil(t, script)
	require.NoError(t, os.Symlink(self, h.path("gpuagent")))

	s, review := h.serve(), &thread{}
	for range 120 {
		review.add("reviewer", "<!-- stallwatch:benchmark -->\npasted by someone else")
	}
	s.upload(benchmark(1.001).Folder(t), "--tag", "branch:main").exits(0)
	github := httptest.NewServer(review)
	defer github.Close()
	recipe := func(bundle string) *process {
		return h.program(testkit.Program(t, "bash"), h.write("recipe.sh", string(script[1])), bundle, "--against", "branch:main", "--fail-over", "10").with(
			"PATH="+h.folder+":"+os.Getenv("PATH"), "STALLWATCH_SERVER="+s.URL,
			"GITHUB_API_URL="+github.URL, "GITHUB_REPOSITORY=o/r", "GITHUB_TOKEN=t", "PULL_REQUEST=7")
	}
	for _, push := range []struct {
		bundle string
		status int
		says   string
	}{
		{benchmark(1.3).Folder(t), 3, "30% slower"},
		{benchmark(1).Folder(t), 0, "The gate passed"},
		{"absent", 2, "gave no report"},
	} {
		recipe(push.bundle).exits(push.status)
		comments := review.all()
		require.Len(t, comments, 121)
		assert.Contains(t, comments[120].Body, push.says)
		assert.Contains(t, comments[0].Body, "someone else")
	}
}
