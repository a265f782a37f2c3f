package secret

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSecretsAreBlankedByNameOrShape(t *testing.T) {
	for text, want := range map[string]string{
		`serve --api-key abc --port 1`:            `serve --api-key *** --port 1`,
		`serve --hf-token="a b" --key 'c d'`:      `serve --hf-token="***" --key '***'`,
		"serve --api-key \\\n  abc":               "serve --api-key \\\n  ***",
		`HF_TOKEN=a AWS_SECRET_ACCESS_KEY=b run`:  `HF_TOKEN=*** AWS_SECRET_ACCESS_KEY=*** run`,
		`curl -H 'Authorization: Bearer abc'`:     `curl -H 'Authorization: Bearer ***'`,
		`curl -H "X-Api-Key: abc"`:                `curl -H "X-Api-Key: ***"`,
		`--config '{"password": "a", "n": 1}'`:    `--config '{"password": "***", "n": 1}'`,
		`pull https://me:pa55@hub.example/m`:      `pull https://me:***@hub.example/m`,
		`/generate?token=abc&n=1`:                 `/generate?token=***&n=1`,
		`login hf_abcdefghijklmnopqrstuvwxyz0123`: `login ***`,
	} {
		assert.Equal(t, want, new(Set).Blank("command", text))
	}
	for _, harmless := range []string{
		`--max-tokens 5 --tokenizer t --max-num-batched-tokens=8 --eos-token x`, `--api-key $KEY --token "${T}"`, `--no-auth --port 1`, `a monkey: curious`,
	} {
		assert.Equal(t, harmless, new(Set).Blank("command", harmless))
	}
	assert.Equal(t, "128", new(Set).Blank("max_tokens", "128"))
	assert.Equal(t, Blanked, new(Set).Blank("X-Auth-Token", "1"))
}

func TestASecretIsFoundElsewhereOnceItIsKnown(t *testing.T) {
	t.Setenv("ODD_NAME", "from-a-variable")
	s := InEnvironment([]string{"HF_TOKEN=from-the-host", "HOME=/home/someone", "SHORT_KEY=1"})
	s.Blank("command", "serve --api-key $ODD_NAME")
	s.Blank("Authorization", "Bearer from-a-header")
	assert.Equal(t, "*** *** *** /home/someone 1", s.Hide("from-a-variable from-the-host from-a-header /home/someone 1"))

	path := filepath.Join(t.TempDir(), "log")
	padding := strings.Repeat(".", 1<<20-5) // the first secret lies across two reads
	require.NoError(t, os.WriteFile(path, []byte(padding+"from-the-host"+padding+"from-a-header"), 0o666))
	require.NoError(t, s.Scrub(path))
	scrubbed, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("*", 26), strings.ReplaceAll(string(scrubbed), ".", ""))
	assert.Len(t, scrubbed, 2*len(padding)+26)
}
