package idempotency

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var goodKeys = map[string]string{
	`abc`: `abc`, `"abc"`: `abc`, `a b`: `a b`, `"a, b"`: `a, b`, `"a\"b\\"`: `a"b\`, `a\b`: `a\b`,
	`"` + strings.Repeat(`\\`, 255) + `"`: strings.Repeat(`\`, 255),
}

var badKeys = []string{``, `""`, `"`, `"a`, `a"`, `"a"b`, `"a";v=1`, `"a\`, `"a\n"`, `a, b`, `"a", "b"`, "é", "\"a\tb\"", "\x7f", "\xff", strings.Repeat("k", 256)}

func TestParseKey(t *testing.T) {
	for value, want := range goodKeys {
		key, err := parseKey(value)
		require.NoError(t, err, value)
		assert.Equal(t, want, key)
	}
	for _, value := range badKeys {
		_, err := parseKey(value)
		require.ErrorIs(t, err, ErrInvalidKey, value)
	}
}

func TestStoreChecksKeys(t *testing.T) {
	s := newShop(t, Options{})
	_, err := s.Do(t.Context(), Request{}, placeOrder)
	require.ErrorIs(t, err, ErrInvalidKey)
	_, err = s.Lookup(t.Context(), "", "\x00")
	require.ErrorIs(t, err, ErrInvalidKey)
}

// A key has two spellings at most, and they mean the same.
func FuzzParseKey(f *testing.F) {
	for value := range goodKeys {
		f.Add(value)
	}
	for _, value := range badKeys {
		f.Add(value)
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	f.Fuzz(func(t *testing.T, value string) {
		key, err := parseKey(value)
		if err != nil {
			require.ErrorIs(t, err, ErrInvalidKey)
			return
		}
		require.Regexp(t, `^[ -~]{1,255}$`, key)
		quoted := `"` + escape.Replace(key) + `"`
		require.Contains(t, []string{key, quoted}, value)
		again, err := parseKey(quoted)
		require.NoError(t, err)
		require.Equal(t, key, again)
	})
}
