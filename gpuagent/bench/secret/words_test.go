package secret

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBlankWords(t *testing.T) {
	for given, want := range map[string]string{
		"--lr|3e-4|--hf-token|abc|--max-tokens|5|--tokenizer|gpt2": "--lr|3e-4|--hf-token|***|--max-tokens|5|--tokenizer|gpt2",
		"--password=two words|api_key=abc|+wandb.key=abc":          "--password=***|api_key=***|+wandb.key=***",
		"--use-auth-token|--epochs|3":                              "--use-auth-token|--epochs|3",
		"sh|-c|HF_TOKEN=abc python a.py --api-key abc":             "sh|-c|HF_TOKEN=*** python a.py --api-key ***",
		"--db|postgres://me:abc@db/x":                              "--db|postgres://me:***@db/x",
		"--note|from-the-environment":                              "--note|***",
		"--note|said-twice-over|--secret|said-twice-over":          "--note|***|--secret|***",
	} {
		secrets := InEnvironment([]string{"WANDB_API_KEY=from-the-environment"})
		assert.Equal(t, want, strings.Join(secrets.BlankWords(strings.Split(given, "|")), "|"))
	}
}
